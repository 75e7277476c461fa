package parquet

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/schema"
)

// schemaOf does not use Arrow's conversion, whose package brings in gRPC and slows the start of every command.
func schemaOf(columns *arrow.Schema) (*schema.Schema, error) {
	nodes := make(schema.FieldList, columns.NumFields())
	for i, field := range columns.Fields() {
		var err error
		nodes[i], err = nodeOf(field.Name, field.Type)
		if err != nil {
			return nil, err
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, noID)
	if err != nil {
		return nil, err
	}
	return schema.NewSchema(root), nil
}

const noID = -1

func nodeOf(name string, of arrow.DataType) (schema.Node, error) {
	primitive := func(logical schema.LogicalType, physical parquet.Type) (schema.Node, error) {
		return schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Optional, logical, physical, -1, noID)
	}
	switch of.ID() {
	case arrow.STRING:
		return primitive(schema.StringLogicalType{}, parquet.Types.ByteArray)
	case arrow.INT64:
		return primitive(schema.NoLogicalType{}, parquet.Types.Int64)
	case arrow.FLOAT64:
		return primitive(schema.NoLogicalType{}, parquet.Types.Double)
	case arrow.BOOL:
		return primitive(schema.NoLogicalType{}, parquet.Types.Boolean)
	case arrow.TIMESTAMP:
		return primitive(schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), parquet.Types.Int64)
	case arrow.LIST:
		element, err := nodeOf("element", arrow.PrimitiveTypes.Int64)
		if err != nil {
			return nil, err
		}
		return schema.ListOfWithName(name, element, parquet.Repetitions.Optional, noID)
	}
	return nil, fmt.Errorf("column %s: %s cannot be written as Parquet", name, of)
}
