package main

import (
	"fmt"
	"slices"
	"strings"
)

// titles are those of the Markdown table that is being printed.
var titles []string

// beginTable prints a header, unless the last rows are under the same.
func beginTable(wanted ...string) {
	if slices.Equal(titles, wanted) {
		return
	}
	titles = wanted
	fmt.Println()
	printCells(titles...)
	fmt.Println(strings.Repeat("|---", len(titles)) + "|")
}

func printCells(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// row prints one line of the usual table.
func row(work, ours, other, ratio string) {
	beginTable("Work", "Tidemark", "Compared with", "Ratio")
	printCells(work, ours, other, ratio)
}

// compare prints a row whose ratio is above 1 where Tidemark is the faster.
func compare(work string, ours cost, otherName string, other cost) {
	row(work, ours.String(), otherName+": "+other.String(), fmt.Sprintf("%.2f×", float64(other.time)/float64(ours.time)))
}

// growth prints a row whose ratios are above 1 where the larger input costs more than the smaller.
func growth(work string, larger cost, smallerName string, smaller cost) {
	ratio := fmt.Sprintf("%.1f× the time", float64(larger.time)/float64(smaller.time))
	if smaller.memory > 0 {
		ratio += fmt.Sprintf(", %.1f× the memory", float64(larger.memory)/float64(smaller.memory))
	}
	row(work, larger.String(), smallerName+": "+smaller.String(), ratio)
}

// note prints a row that compares nothing.
func note(work, format string, args ...any) { row(work, fmt.Sprintf(format, args...), "", "") }

func megabytes(n int64) string {
	if n < 10e6 {
		return fmt.Sprintf("%.1f MB", float64(n)/1e6)
	}
	return fmt.Sprintf("%.0f MB", float64(n)/1e6)
}
