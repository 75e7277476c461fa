package adapter

import "iter"

// Node is one entry of a node list.
type Node struct{}

// Census counts listed nodes.
type Census struct{}

// Add counts a node.
func (c *Census) Add(*Found, int64) {}

// Events yields one event per list.
func (c *Census) Events() iter.Seq2[*Found, int64] { return func(func(*Found, int64) bool) {} }
