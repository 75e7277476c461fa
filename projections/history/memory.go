package history

import (
	"slices"
	"unsafe"
)

// Trim frees the room that a fold has left in the lists. It is for a history that will be kept, and is not shared yet.
func (h *History) Trim() {
	h.Points = trimmed(h.Points)
	h.Resizes = trimmed(h.Resizes)
	h.Remarks = trimmed(h.Remarks)
	h.Readings = trimmed(h.Readings)
	h.Doubts = trimmed(h.Doubts)
	h.newsAt = trimmed(h.newsAt)
	h.repeatsAt = trimmed(h.repeatsAt)
}

func trimmed[T any](list []T) []T {
	if cap(list)-len(list) <= len(list)/8 {
		return list
	}
	return slices.Clone(list)
}

// Bytes estimates the memory that the history holds.
func (h *History) Bytes() int64 {
	const perText = 256
	size := int64(unsafe.Sizeof(*h)) + bytesOf(h.Points) + bytesOf(h.marks) + bytesOf(h.Resizes) + bytesOf(h.Timings) +
		bytesOf(h.Readings) + bytesOf(h.Doubts) + bytesOf(h.newsAt) + bytesOf(h.repeatsAt) + bytesOf(h.Remarks)
	if len(h.Definitions) > len(noDefinitions) {
		size += bytesOf(h.Definitions)
	}
	size += int64(len(h.Definitions)-1+len(h.Episodes)) * perText
	if h.tail != nil {
		size += int64(unsafe.Sizeof(*h.tail))
	}
	for i := range h.Readings {
		if i == 0 || &h.Readings[i].Parts[0] != &h.Readings[i-1].Parts[0] {
			size += bytesOf(h.Readings[i].Parts)
		}
	}
	return size
}

func bytesOf[T any](list []T) int64 {
	var element T
	return int64(cap(list)) * int64(unsafe.Sizeof(element))
}
