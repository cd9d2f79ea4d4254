package query

import "testing"

func FuzzPathCounter(f *testing.F) {
	f.Add(`{"a": [1, {"b c": null}], "a": true}`)
	f.Add(`[[[`)
	f.Fuzz(func(t *testing.T, document string) {
		counter := pathCounter{paths: map[string]*jsonPath{}}
		counter.addDocument(document)
		counter.addDocument(document)
		for _, path := range counter.listPaths() {
			if path.Count != 2 || len(path.Path) > maxPathBytes {
				t.Errorf("got %+v, expected a count of 2 and at most %d bytes", path, maxPathBytes)
			}
		}
	})
}
