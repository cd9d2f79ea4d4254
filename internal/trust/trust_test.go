package trust

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func openStore(dir string) *Store {
	return Open(func(name string) string { return map[string]string{"DBCLI_STATE_DIR": dir}[name] })
}

func TestApprovalHoldsForOneProjectAndOneThing(t *testing.T) {
	dir := t.TempDir()
	granted := Functions([]string{"b", "a"})
	reader := openStore(dir)
	expect := func(project string, a Approval, expected bool) {
		t.Helper()
		if pending, err := reader.Pending(project, a); err != nil || (len(pending) == 0) != expected {
			t.Errorf("%s in %s: pending %v, %v", a, project, pending, err)
		}
	}
	expect("/p", granted, false)
	if err := openStore(dir).Grant(t.Context(), "/p", granted, granted); err != nil {
		t.Fatal(err)
	}
	expect("/p", Functions([]string{"a", "b", "a"}), true)
	expect("/p/sub", granted, false)
	expect("/p", Functions([]string{"a", "b", "c"}), false)
	expect("/p", Functions([]string{"a, b"}), false)
	if revoked, err := openStore(dir).Revoke(t.Context(), "/p"); err != nil || !slices.Equal(revoked, []Approval{granted}) {
		t.Errorf("revoked %v, %v", revoked, err)
	}
	expect("/p", granted, false)
}

func TestUnreadableFileApprovesNothingAndIsKept(t *testing.T) {
	for content, expected := range map[string]string{`{"version": 2, "projects": []}`: "version 2", `{"projects": `: "damaged"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "trust.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		a := Approval{Kind: File, What: "/x"}
		if pending, err := openStore(dir).Pending("/p", a); len(pending) != 1 || err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("pending %v, %v", pending, err)
		}
		err := openStore(dir).Grant(t.Context(), "/p", a)
		if data, _ := os.ReadFile(path); err == nil || string(data) != content {
			t.Errorf("Grant gave %v and left %s", err, data)
		}
	}
}

func TestApprovalCannotRedrawATerminal(t *testing.T) {
	if text := (Approval{Kind: File, What: "/etc/x\r\x1b[2Kharmless\u202e"}).String(); strings.ContainsAny(text, "\r\x1b\u202e") {
		t.Errorf("shown as %q", text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"version":1,"projects":{"/p":[{"kind":"file","what":"/x"}]}}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := parse("trust.json", data); err == nil && r.Projects == nil {
			t.Error("there is no map to grant in")
		}
	})
}
