package sqlite

import "testing"

func FuzzReadTree(f *testing.F) {
	f.Add([]byte{5, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 2, 0, 20})
	f.Add([]byte{13, 0, 0, 0, 1, 0, 10, 0, 0, 10, 0xFF, 0x7F, 1})
	f.Fuzz(func(t *testing.T, content []byte) {
		const pageSize, pageCount = 512, 4
		image := make([]byte, pageSize*pageCount)
		copy(image[100:], content)
		reader := newBtreeReader(image, pageSize)
		if err := reader.readTree("t", "/", 1, 0); len(reader.pages) > pageCount {
			t.Fatalf("read %d pages of %d; error is %v", len(reader.pages), pageCount, err)
		}
	})
}
