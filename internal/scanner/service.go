package scanner

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A ComposeService identifies the container of a database server.
type ComposeService struct {
	Name string
	Dir  string // of its compose files, as a slash path from the root
	File string // the compose file that it needs besides the main one, or empty
	Port int    // inside the container

	isPublished bool
}

// IsUnpublished reports whether the server can be reached only from inside its container.
// The connection's host is then the service's name.
func (c ComposeService) IsUnpublished() bool { return c.Name != "" && !c.isPublished }

// A service is a container, as other containers and this machine reach it.
type service struct {
	dir    string
	file   string // see [ComposeService.File]
	stage  stage
	names  []string      // its host names, in lower case
	engine engine.Engine // nil if it is not known to be a database
	ports  []mapping
	// isManagedByTool is set if DDEV or Supabase runs it, and not a compose file of the project.
	isManagedByTool bool
}

// A mapping publishes a range of a container's ports on this machine.
type mapping struct {
	host               string
	first, last, shift int
	env                []string
}

func (v *service) describe(port int, isPublished bool) ComposeService {
	return ComposeService{Name: v.names[0], Dir: v.dir, File: v.file, Port: port, isPublished: isPublished}
}

func (v *service) findPublishedPort(port int) (mapping, bool) {
	// The last mapping is an override's, which is there because the first does not suit.
	for _, m := range slices.Backward(v.ports) {
		if m.first <= port && port <= m.last {
			return m, true
		}
	}
	return mapping{}, false
}

// addService records a service, and reports whether it is a database server.
func (s *scan) addService(dir, name string, d definition, sc *scope, env map[string]value, secrets map[string]node) bool {
	v := service{dir: dir, stage: d.stage, names: []string{name, d.getField("container_name", sc), d.getField("hostname", sc)}}
	if d.layer > 0 {
		v.file = d.file
	}
	for _, part := range d.parts {
		for _, network := range part.fields["networks"].fields {
			for _, alias := range network.fields["aliases"].items {
				v.names = append(v.names, alias.text)
			}
		}
	}
	for _, item := range d.listItems("ports") {
		if m, ok := parseMapping(item, sc); ok {
			v.ports = append(v.ports, m)
		}
	}
	if d.getField("network_mode", sc) == "host" {
		v.ports = []mapping{{host: "localhost", last: 65535}}
	}
	found := draft{origin: d.origin, name: "service " + name, base: dir, kind: fromContainer, rank: s.rankService(name, d, sc)}
	getenv := func(name string) string {
		found.add(env[name].origin)
		if file := env[name+"_FILE"].text; file != "" {
			secret := secrets[path.Base(file)].fields["file"].text
			if secret == "" {
				return unknownValue
			}
			return strings.TrimRight(s.read(s.resolvePath(cmp.Or(d.includeDir, dir), secret)), "\r\n")
		}
		return env[name].text
	}
	image := getImageName(d.getField("image", sc))
	if image == "" {
		image = s.findBaseImage(cmp.Or(d.includeDir, dir), d, sc)
	}
	for _, e := range s.Engines {
		if container, ok := e.DescribeContainer(image, getenv); ok {
			// A database image also serves as a client, such as one that waits for the server.
			if len(v.ports) == 0 && container.Password == "" && container.Implicit && slices.ContainsFunc(d.parts, func(part node) bool { return part.fields["depends_on"].tag != "" }) {
				break
			}
			v.engine, found.engine = e, e
			s.acceptContainer(found, &v, container)
			break
		}
	}
	if len(s.services) < maxFindings {
		s.services = append(s.services, v)
	}
	return v.engine != nil
}

func (s *scan) rankService(name string, d definition, sc *scope) rank {
	isBuilt := slices.ContainsFunc(d.parts, func(part node) bool { return part.fields["build"].tag != "" })
	return rank{
		isVariant: d.layer > 0 && !isDevelopmentName(path.Base(d.file)) || len(d.listItems("profiles")) > 0,
		isSidecar: !isBuilt && s.isSidecarName(name+" "+path.Base(getImageName(d.getField("image", sc)))),
	}
}

var fromPattern = lazyPattern(`(?im)^FROM\s+(?:--\S+\s+)*(\S+)`)

// findBaseImage returns the image on which a service's Dockerfile builds.
func (s *scan) findBaseImage(dir string, d definition, sc *scope) string {
	var image string
	for _, part := range d.parts {
		build := part.fields["build"]
		file := s.expandFileName(sc, path.Join(dir, cmp.Or(build.text, build.fields["context"].text), cmp.Or(build.fields["dockerfile"].text, "Dockerfile")))
		if build.tag == "" || file == "" || strings.HasPrefix(file, "../") {
			continue
		}
		for _, m := range fromPattern().FindAllStringSubmatch(s.read(file), -1) {
			image = getImageName(m[1])
		}
	}
	return image
}

// getImageName drops a tag and a digest.
func getImageName(image string) string {
	image, _, _ = strings.Cut(strings.ToLower(image), "@")
	dir, name := path.Split(image)
	name, _, _ = strings.Cut(name, ":")
	return dir + name
}

func (s *scan) acceptContainer(d draft, v *service, container engine.Container) {
	info := d.engine.Describe()
	port, _ := strconv.Atoi(container.Port) // the default serves otherwise
	port = cmp.Or(port, info.DefaultPort)
	m, isPublished := v.findPublishedPort(port)
	if !isPublished {
		m.host = v.names[0]
	}
	if !v.isManagedByTool {
		d.service = v.describe(port, isPublished)
	}
	if strings.Contains(container.Database+container.Username+string(container.Password), unknownValue) {
		s.addWarning(d, impactNone, "its login is known only when it runs")
		return
	}
	d.add(origin{env: m.env})
	s.addCandidate(d, engine.Config{
		Type: info.Type, Host: m.host, Port: port + m.shift,
		Database: container.Database, Username: container.Username, Password: container.Password,
	}, container.Implicit)
}

var mappingPattern = lazyPattern(`^(?:\[?([\da-fA-F.:]*)\]?:)?(\d+)(-\d+)?:(\d+)(?:-(\d+))?(?:/tcp)?$`)

// parseMapping reads an entry of ports, unless it leaves the number to chance.
func parseMapping(item node, sc *scope) (mapping, bool) {
	text := item.text
	if f := item.fields; f != nil {
		text = fmt.Sprintf("%s:%s:%s/%s", f["host_ip"].text, f["published"].text, f["target"].text, cmp.Or(f["protocol"].text, "tcp"))
	}
	v := sc.expand(value{text: text})
	m := mappingPattern().FindStringSubmatch(v.text)
	if m == nil || (m[3] == "") != (m[5] == "") {
		return mapping{}, false
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // too large a number is refused below
		return n
	}
	host, outside, first, last := m[1], number(m[2]), number(m[4]), number(cmp.Or(m[5], m[4]))
	if slices.Contains([]string{"", "0.0.0.0", "::", "127.0.0.1"}, host) {
		host = "localhost"
	}
	return mapping{host, first, last, outside - first, v.env}, outside > 0 && last <= 65535 && outside <= 65535-(last-first)
}

// findService finds the container that a connection in file leads to: by its name,
// or by a port that it publishes. The nearest compose file counts.
func (s *scan) findService(c engine.Config, file string) *service {
	var best *service
	bestScore := -1
	for i := range s.services {
		v := &s.services[i]
		matches := c.Host != "" && slices.ContainsFunc(v.names, func(name string) bool { return strings.EqualFold(name, c.Host) })
		if isLoopback(c.Host) {
			matches = v.engine != nil && slices.ContainsFunc(v.ports, func(m mapping) bool { return m.first+m.shift == c.Port })
		}
		if !matches {
			continue
		}
		score := 0
		if v.dir == "." || strings.HasPrefix(file, v.dir+"/") {
			score = 4 * (len(v.dir) + 1)
		}
		if len(v.ports) > 0 {
			score += 2
		}
		if v.stage == detectStage(file) {
			score++
		}
		// Of two that claim one port, the one of the connection's own type counts.
		if score > bestScore || score == bestScore && v.engine != nil && v.engine.Describe().Type == c.Type && isLoopback(c.Host) {
			best, bestScore = v, score
		}
	}
	return best
}

// mapToPublishedPort rewrites a connection that is meant for use between containers,
// and reports whether this machine can reach it. It sets d.service.
func (s *scan) mapToPublishedPort(c *engine.Config, d *draft) bool {
	if c.HasHostList() {
		hosts := c.ListHosts()
		for i, host := range hosts {
			single := engine.Config{Type: c.Type, Host: host.Host, Port: host.Port}
			member := *d
			if !s.mapToPublishedPort(&single, &member) {
				return false
			}
			if member.service.IsUnpublished() {
				s.addWarning(*d, impactNone, fmt.Sprintf("one of its hosts is a compose service that does not publish port %d", host.Port))
				return false
			}
			hosts[i] = engine.HostPort{Host: single.Host, Port: single.Port}
		}
		c.Host = engine.JoinHosts(hosts)
		return true
	}
	if c.Host == "host.docker.internal" {
		c.Host = "localhost"
	}
	v := s.findService(*c, d.file)
	if v == nil {
		return true
	}
	if v.engine != nil && connstr.IsSameProtocol(v.engine, d.engine) {
		c.Type = v.engine.Describe().Type
	}
	hasClient := !v.isManagedByTool && v.engine != nil && connstr.IsSameProtocol(v.engine, d.engine)
	if isLoopback(c.Host) {
		if index := slices.IndexFunc(v.ports, func(m mapping) bool { return m.first+m.shift == c.Port }); hasClient && c.Options.Socket == "" {
			d.service = v.describe(v.ports[index].first, true)
		}
		return true
	}
	m, isPublished := v.findPublishedPort(c.Port)
	if hasClient {
		d.service = v.describe(c.Port, isPublished)
	}
	switch {
	case isPublished:
		c.Host, c.Port = m.host, c.Port+m.shift
	case hasClient:
		c.Host = v.names[0]
	default:
		s.addUnusableSetting(*d, fmt.Sprintf("its host is a container that does not publish port %d, and is not a compose service with a known database image", c.Port), true)
	}
	return isPublished || hasClient
}
