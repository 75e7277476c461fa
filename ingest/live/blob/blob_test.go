package blob_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"

	"tidemark/ingest"
	"tidemark/ingest/live/blob"
	"tidemark/ingest/live/internal/livetest"
	"tidemark/test/harness"
)

// The service may end a page anywhere, and may give an empty one with a marker.
func TestEveryPageOfAListingIsRead(t *testing.T) {
	const lastPage, emptyPage = 3, 1
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("comp") != "list" {
			minute, _ := strconv.Atoi(path.Base(r.URL.Path))
			fmt.Fprint(w, livetest.Resize(minute))
			return
		}
		page, _ := strconv.Atoi(r.FormValue("marker"))
		var item, next string
		if page != emptyPage {
			item = fmt.Sprintf("<Blob><Name>%d</Name><Properties><Last-Modified>Sun, 01 Mar 2026 11:00:00 GMT</Last-Modified>"+
				"<Etag>1</Etag><Content-Length>%d</Content-Length></Properties></Blob>", page, len(livetest.Resize(page)))
		}
		if page < lastPage {
			next = strconv.Itoa(page + 1)
		}
		fmt.Fprintf(w, "<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", item, next)
	}))
	defer service.Close()

	site := harness.New(t)
	source, err := blob.New(blob.Config{Location: service.URL + "/account/logs", Secret: "sig=test"})
	harness.Must(t, err)
	harness.Must(t, livetest.NewRunner(site, source, ingest.Options{}).Once(t.Context()))
	site.Expect("resizes", "to", "0", "2", "3")
}
