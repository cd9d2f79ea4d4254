package engine

// A Schema is the tables, views and routines of one database, without the system's own.
type Schema struct {
	Product  string // the server's name and version, such as "MariaDB 11.4.2"
	Tables   []*Table
	Routines []Routine
}

// A Routine is a stored function, procedure or package. Overloads share a name.
type Routine struct {
	Schema       string
	Name         string
	InSearchPath bool
	Kind         string // in lower case, such as "function"
	Signature    string // the parameters and result, where the catalog lists them cheaply
	Comment      string
}

// A Table is a table or a view. Names are spelled as the catalog spells them.
type Table struct {
	Schema string
	Name   string
	// InSearchPath is set when Name alone, with no schema, refers to this table.
	InSearchPath bool
	View         bool
	Kind         string // empty for an ordinary table or view; otherwise such as "materialized view"
	Comment      string
	Rows         int64 // an estimate, or -1
	Partitions   int   // how many are folded into this table
	Columns      []Column
	PrimaryKey   []string
	Indexes      []Index // but for the primary key's
	ForeignKeys  []ForeignKey
}

// A Column belongs to a [Table].
type Column struct {
	Name     string
	Type     string
	Nullable bool
	Default  string
	Comment  string
	Enum     []string
	Mask     string // redact or hash, when the policy masks the column
}

// An Index belongs to a [Table].
type Index struct {
	Name    string
	Columns []string // names or expressions
	Unique  bool
	Partial bool // it holds only the rows that meet a condition
	// Predicate is the condition of a partial index, or empty if the table was locked.
	// It is not redacted.
	Predicate  string
	Descending []bool // parallel to Columns, or nil if all are ascending
	Method     string // in lower case; empty for a B-tree
}

// A ForeignKey leads from the [Table] that holds it to another.
type ForeignKey struct {
	Name          string // see [IsUnnamed]
	Columns       []string
	TargetSchema  string
	TargetTable   string
	TargetColumns []string
}
