package viewer

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// newData builds a result from lines of values separated by |. The first line names the columns.
func newData(title, chart string, lines ...string) Data {
	data := Data{Title: title, Chart: chart, Columns: strings.Split(lines[0], "|")}
	for _, line := range lines[1:] {
		var row []*string
		for value := range strings.SplitSeq(line, "|") {
			if value == "∅" {
				row = append(row, nil)
			} else {
				row = append(row, &value)
			}
		}
		data.Rows = append(data.Rows, row)
	}
	return data
}

const markup = `</script><img src=x onerror="document.title='injected'"><!--`

func buildTestPages() map[string]Data {
	long, wide, sales := []string{"id|day|amount"}, []string{"", ""}, []string{"month|country|revenue"}
	for i := range 20_000 {
		long = append(long, fmt.Sprintf("%d|%d-%02d-%02d|%d.50", i+1, 1970+i/336, i/28%12+1, i%28+1, i*7919%1000))
	}
	for i := range 80 {
		wide[0] += fmt.Sprintf("|column_number_%d", i)
		wide[1] += fmt.Sprintf("|%d", i*i)
	}
	for i := range 36 {
		sales = append(sales, fmt.Sprintf("2026-%02d|%s|%d.%02d", i/3+1, []string{"USA", "Canada", "Germany"}[i%3], 9000-i%3*2500+i*90+i*i*37%1400, i*13%100))
	}
	awkward := newData(markup, "table", "name|"+markup+"|id", markup+"|-1.5|9007199254740993", "∅|∅|9007199254740992",
		"NULL|NaN|10", "\u202eשלום 😀\n\ttab|1e3|9", strings.Repeat("long ", 400)+"end|0|-4")
	awkward.Notes = []string{"masked: " + markup}
	return map[string]Data{
		"empty":   newData("No rows", "bar", "name|total"),
		"long":    newData("Twenty thousand rows", "table", long...),
		"wide":    newData("", "table", wide[0][1:], wide[1][1:]),
		"sales":   newData("Revenue by country, 2026", "line", sales...),
		"awkward": awkward,
	}
}

func TestWritePageEscapesMarkup(t *testing.T) {
	var page strings.Builder
	assert.NoError(t, WritePage(&page, buildTestPages()["awkward"]))
	assert.NotContains(t, page.String(), "<img", "<!--", dataPlaceholder)
	assert.Equal(t, strings.Count(page.String(), "</script>"), 2)
}

// TestInBrowser runs browsertest/ in headless Chromium. With DBCLI_TEST_SCREENSHOTS
// set to a directory, it also saves a screenshot of every view there.
func TestInBrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err == nil {
		_, err = os.Stat("node_modules/playwright-core")
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("run scripts/install-test-tools to install Chromium and Playwright: %v", err)
	}
	assert.NoError(t, err)

	directory := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(directory, "app.html"), []byte(GetApp()), 0o600))
	for name, data := range buildTestPages() {
		var page bytes.Buffer
		assert.NoError(t, WritePage(&page, data))
		assert.NoError(t, os.WriteFile(filepath.Join(directory, name+".html"), page.Bytes(), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), "node", "--test", "browsertest/viewer.test.mjs")
	cmd.Env = append(os.Environ(), "PAGES_DIRECTORY="+directory, "CHROMIUM_PATH="+chromium)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
