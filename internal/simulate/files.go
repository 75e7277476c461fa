package simulate

import (
	"os"
	"path/filepath"
	"time"
)

// pollFile is where cron saves a poll, with its time in the name.
func pollFile(at time.Time) string { return "polls/" + at.UTC().Format("20060102T150405Z") + ".json" }

func writeFile(path, text string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
