package scanner

import (
	"cmp"
	"path"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// readSupabase reads the database that `supabase start` serves.
func (s *scan) readSupabase(dir string, files []string) {
	root, ok := s.parseDocument(files[0], s.read(files[0]))
	if !ok || root.fields["project_id"].text == "" && root.fields["db"].fields == nil {
		return
	}
	port := cmp.Or(root.fields["db"].fields["port"].text, "54322")
	s.addToolService(files[0], "postgres", service{dir: path.Dir(dir)}, port,
		engine.Container{Database: "postgres", Username: "postgres", Password: "postgres"})
}

// readDDEV reads DDEV's db service, which has a fixed port only if host_db_port is set.
func (s *scan) readDDEV(dir string, files []string) {
	root, ok := s.parseDocument(files[0], s.read(files[0]))
	if !ok {
		return
	}
	driver := cmp.Or(root.fields["database"].fields["type"].text, "mariadb")
	v := service{dir: path.Dir(dir), names: []string{"db", "ddev-" + root.fields["name"].text + "-db"}}
	s.addToolService(files[0], driver, v, root.fields["host_db_port"].text, engine.Container{Database: "db", Username: "db", Password: "db"})
}

// addToolService adds a database container that a development tool publishes on hostPort, which may be empty.
func (s *scan) addToolService(file, driver string, v service, hostPort string, container engine.Container) {
	d := draft{file: file, stage: detectStage(file), name: "database", base: v.dir, kind: fromContainer, engine: connstr.FindEngineByDriver(s.Engines, driver)}
	if d.engine == nil || d.engine.Describe().IsEmbedded() {
		return
	}
	v.engine, v.stage, v.isManagedByTool = d.engine, d.stage, true
	if port, err := strconv.ParseUint(hostPort, 10, 16); err == nil && port > 0 {
		defaultPort := d.engine.Describe().DefaultPort
		v.ports = []mapping{{host: "localhost", first: defaultPort, last: defaultPort, shift: int(port) - defaultPort}}
		s.acceptContainer(d, &v, container)
	} else {
		s.addWarning(d, impactNone, "it has no fixed port; set host_db_port for DDEV, or db.port for Supabase")
	}
	s.services = append(s.services, v)
}
