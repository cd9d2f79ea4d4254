package catalog_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// sampleMatchingValues is a fake [catalog.Sampler] that confirms every key.
func sampleMatchingValues(_ context.Context, sql string) (*result.Table, error) {
	if !strings.Contains(sql, "COUNT(") {
		return &result.Table{Rows: [][]result.Cell{{{Text: `App\Models\Post`}}}}, nil
	}
	return &result.Table{Rows: [][]result.Cell{{{Text: "9"}, {Text: "9"}, {Text: "9"}}}}, nil
}

func getJoin(t *testing.T, c *catalog.Catalog, names ...string) string {
	return getText(c.Relationships(t.Context(), names, sampleMatchingValues, largeBudget))
}

func listJoinedTables(sql string) (names []string) {
	for _, match := range regexp.MustCompile(`(?m)^(?:FROM|JOIN) "(\w+)"`).FindAllStringSubmatch(sql, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestJoinAvoidsTenantTable(t *testing.T) {
	c := newCatalog(newTable("org"), newTable("fee", "org_id>org", "invoice_id>invoice"), newTable("invoice", "org_id>org", "subscription_id>subscription"),
		newTable("subscription", "plan_id>plan"), newTable("plan", "org_id>org"), newTable("webhook", "org_id>org"),
		newTable("tax", "org_id>org"), newTable("plan_tax", "plan_id>plan", "tax_id>tax"), newTable("audit", "plan_id>plan", "tax_id>tax", "org_id>org"))
	for names, expected := range map[string]string{
		"fee plan": "fee invoice subscription plan", "plan fee": "plan subscription invoice fee", "plan tax": "plan plan_tax tax", "fee org": "fee org",
	} {
		join := getJoin(t, c, strings.Fields(names)...)
		assert.Equal(t, listJoinedTables(join), strings.Fields(expected))
		assert.NotContains(t, join, "multiplies")
	}
	assert.Equal(t, strings.Count(getJoin(t, c, "fee", "plan"), "-- many-to-one"), 3)
	assert.NotContains(t, getJoin(t, c, "org", "fee", "plan"), "multiplies")
	assert.Contains(t, getJoin(t, c, "fee", "webhook"), "This multiplies rows: each row of fee pairs with every row of webhook that has the same org.")
}

func TestDetourListsTheShortPath(t *testing.T) {
	c := newCatalog(newTable("account"), newTable("login", "account_id>account"), newTable("post", "author_id>account", "account_id>account"),
		newTable("app", "login_id>login"), newTable("report", "app_id>app", "post_id>post", "account_ids"))
	assert.Contains(t, getJoin(t, c, "login", "post"), "\n-- login.account_id -> account.id, post.account_id -> account.id (shorter, but multiplies rows")
	assert.NotContains(t, getJoin(t, c, "report"), "account_ids")
}

// newMusicCatalog has a direct junction table, named link_*, beside each longer path.
func newMusicCatalog(rowCount, linkRowCount int64) *catalog.Catalog {
	country := newTable("country")
	country.ForeignKeys = newTable("country", "id>area").ForeignKeys
	creditName := newTable("credit_name", "credit_id>credit", "position", "artist_id>artist")
	creditName.PrimaryKey = []string{"credit_id", "position"}
	tables := []*engine.Table{
		newTable("area"), country, newTable("label"), newTable("artist"), newTable("credit"), creditName, newTable("recording", "credit_id>credit"),
		newTable("album", "credit_id>credit"), newTable("medium", "album_id>album"), newTable("track", "medium_id>medium", "recording_id>recording"),
		newTable("album_label", "album_id>album", "label_id>label"), newTable("album_country", "album_id>album", "country_id>country"),
		newTable("link_label_recording", "label_id>label", "recording_id>recording"), newTable("link_area_album", "area_id>area", "album_id>album"),
		newTable("link_artist_album", "artist_id>artist", "album_id>album"),
	}
	for _, table := range tables {
		table.Rows = rowCount
		if strings.HasPrefix(table.Name, "link_") {
			table.Rows = linkRowCount
		}
	}
	return newCatalog(tables...)
}

func TestJoinAvoidsEmptyJunctionTables(t *testing.T) {
	for _, test := range []struct{ names, populatedPath, linkTable, populatedKey string }{
		{"track label", "track medium album album_label label", "link_label_recording", "album_label.label_id"},
		{"album area", "album album_country country area", "link_area_album", "country.id -> area.id one-to-one"},
		{"artist album", "artist credit_name credit album", "link_artist_album", "credit_name.artist_id"},
		{"album artist", "album credit credit_name artist", "link_artist_album", "credit_name.artist_id"},
	} {
		names := strings.Fields(test.names)
		join := getJoin(t, newMusicCatalog(100, 0), names...)
		assert.Equal(t, listJoinedTables(join), strings.Fields(test.populatedPath))
		assert.Contains(t, join, "("+test.linkTable+" is empty by its row estimate)")

		// An unknown estimate is not empty, and zeros say nothing if no table has rows.
		for _, c := range []*catalog.Catalog{newMusicCatalog(100, -1), newMusicCatalog(0, 0)} {
			join = getJoin(t, c, names...)
			assert.Contains(t, join, `JOIN "`+test.linkTable+`"`, test.populatedKey)
			assert.NotContains(t, join, "empty")
		}
	}
	assert.Contains(t, getJoin(t, newMusicCatalog(100, 0), "area", "link_area_album"), "-- one-to-many, empty by its row estimate")
}

func TestKeysInferredFromNames(t *testing.T) {
	withKey := func(table *engine.Table, primaryKey ...string) *engine.Table {
		table.Columns, table.PrimaryKey = table.Columns[1:], primaryKey
		return table
	}
	device := newTable("devices")
	device.Columns[0].Type = "uuid"
	c := newCatalog(device, newTable("addresses"), newTable("orders", "billing_address_id", "device_id", "stripe_id", "created_by", "address_code"),
		newTable("auth_user"), newTable("blog_entry", "user_id", "parent_id"), newTable("categories"), newTable("Listing", "CategoryID"),
		newTable("wp_posts"), newTable("posts"), newTable("wp_postmeta", "post_id"),
		withKey(newTable("dim_date", "date_key")), withKey(newTable("item", "sku"), "sku"), newTable("fact_sales", "ship_date_key", "sku"))
	actual := strings.Split(strings.ReplaceAll(getJoin(t, c), " (inferred: 9 of 9 sampled values match)", ""), "\n")
	assert.Equal(t, actual, []string{
		"The database has 0 foreign keys.",
		`"Listing"."CategoryID" -> categories.id`,
		"blog_entry.user_id -> auth_user.id", "blog_entry.parent_id -> blog_entry.id",
		"fact_sales.ship_date_key -> dim_date.date_key", "fact_sales.sku -> item.sku",
		"orders.billing_address_id -> addresses.id", "orders.created_by -> auth_user.id",
		"wp_postmeta.post_id -> wp_posts.id",
	})

	unverified := getText(c.Relationships(t.Context(), nil, sampleEmptyTable, largeBudget))
	assert.Contains(t, unverified, "9 of 9") // the results are cached

	// With no rows to check, only a name that identifies one table is offered.
	unverified = getText(newCatalog(newTable("addresses"), newTable("orders", "address_id", "billing_address_id")).Relationships(t.Context(), nil, sampleEmptyTable, largeBudget))
	assert.Equal(t, unverified, "The database has 0 foreign keys.\norders.address_id -> addresses.id (inferred from names only: the sample has no values)")
}

func TestSamplesAndJoinsAreValidInEveryDialect(t *testing.T) {
	taggings := newTable("taggings", "tag_id", "taggable_id")
	taggings.Columns = append(taggings.Columns, engine.Column{Name: "taggable_type", Type: "varchar(40)"})
	for _, e := range all.Engines() {
		validate := func(sql string) {
			_, err := validator.Validate(e.Describe().Dialect(), sql, nil)
			assert.NoError(t, err)
		}
		c := catalog.New(e, &engine.Schema{Tables: []*engine.Table{taggings, newTable("tags"), newTable("posts")}})
		join, err := c.Relationships(t.Context(), []string{"tags", "posts"}, func(ctx context.Context, sql string) (*result.Table, error) {
			validate(sql)
			return sampleMatchingValues(ctx, sql)
		}, largeBudget)
		assert.NoError(t, err)
		assert.Contains(t, join, "taggable_type")
		validate(join)
	}
}

func TestSampleCountIsBounded(t *testing.T) {
	tables := []*engine.Table{newTable("users")}
	for i := range 200 {
		tables = append(tables, newTable(fmt.Sprint("t", i), "user_id"))
	}
	sampleCount := 0
	text, err := newCatalog(tables...).Relationships(t.Context(), []string{"users"}, func(ctx context.Context, sql string) (*result.Table, error) {
		sampleCount++
		return sampleMatchingValues(ctx, sql)
	}, largeBudget)
	assert.NoError(t, err)
	assert.Equal(t, sampleCount <= 40, true)
	assert.Contains(t, text, fmt.Sprint(200-sampleCount, " more that names suggest are not sampled yet"))
}

func TestRandomSchemasGiveTrees(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pickName := func() string { return "t" + string(rune('a'+random.IntN(12))) }
	for range 200 {
		var tables []*engine.Table
		for i := range 12 {
			tables = append(tables, newTable("t"+string(rune('a'+i)), []string{"a>" + pickName(), pickName() + "_id", "b>" + pickName()}[:random.IntN(4)]...))
		}
		names := []string{"ta", "tb", pickName(), pickName()}
		join := getText(newCatalog(tables...).Relationships(t.Context(), names, sampleEmptyTable, largeBudget))
		assert.Contains(t, join, names...)
		isJoined := map[string]bool{}
		for _, name := range listJoinedTables(join) {
			if isJoined[name] {
				t.Fatalf("%s is joined twice:\n%s", name, join)
			}
			isJoined[name] = true
		}
	}
}
