package ingest

import "tidemark/ingest/record"

// UseForms makes a new pipeline read records with the given forms alone.
func (p *Pipeline) UseForms(forms ...record.Form) {
	p.readers.New = func() any { return record.NewReader(forms) }
}
