package simulate

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// WriteDemo fills a new folder with the week before now.
func WriteDemo(dir string, now time.Time) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	const week = 7 * 24 * time.Hour
	file, err := os.Create(filepath.Join(dir, "PT1H.json"))
	if err != nil {
		return err
	}
	resizes := Fleet{Seed: 1, Events: 800, Pools: 8, Start: now.Add(-week), Span: week * 3 / 4}.Resizes()
	return errors.Join(WriteLines(file, Lines(resizes, 1)), file.Close())
}
