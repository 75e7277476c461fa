package labelfile

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tidemark/eventstore/event"
)

func TestFilesAsUsersSaveThem(t *testing.T) {
	want := []event.LabelRule{
		{Pool: "render-*", Key: "team", Value: "Bildgebung Süd"},
		{Pool: "render-*", Key: event.CostCenter, Value: "0471"},
		{Job: "nightly", Key: "team", Value: "risk"},
	}
	const clean = "pool,job,team,cost_center\nrender-*,,Bildgebung Süd,0471\n,nightly,risk,\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, file := range map[string]string{
		"clean":        clean,
		"UTF-16":       wide,
		"Windows-1252": strings.ReplaceAll(clean, "ü", "\xfc"),
		"a title, gaps and notes": "\ufeffWho pays for each pool;;\r\n\r\nPool Name;Job ID;Team;Cost Centre;Notes;\r\n" +
			" RENDER-* ;;Bildgebung Süd;0471;ask finance;\r\n;;;;;\r\n;Nightly;risk;;;\r\n",
		"a row for each label": "pool,job,key,value\nrender-*,,Team,Bildgebung Süd\nrender-*,,CostCentre,0471\n,nightly,team,risk\n",
		"keys with values":     "pool,job,label\nrender-*,,team=Bildgebung Süd\nrender-*,,cost-center=0471\n,nightly,team=risk\n",
	} {
		got, err := Read(strings.NewReader(file))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	for file, cause := range map[string]string{
		"":                                   "holds no labels",
		"team,owner\na,b\n":                  "holds no labels",
		"pool,team\nweb,a\nWEB,b\n":          "line 3: it gives \"team\" another value than line 2",
		"pool,team\n,a\n":                    "line 2: it names no pool",
		"pool,team\nweb[,a\n":                "malformed glob",
		"pool,key,value\nweb,team,\n":        "both a key and a value",
		"pool,team,from\nweb,a,2026-01-01\n": "holds for all time",
	} {
		_, err := Read(strings.NewReader(file))
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", file, err, cause)
		}
	}
}
