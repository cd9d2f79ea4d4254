package scanner

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A kind is a candidate's precedence among duplicates, the highest first.
type kind int

const (
	fromEnvironment kind = iota
	fromApplication
	fromDirectURL     // an address that bypasses a pooler, for migrations
	fromService       // the variables of an application's container
	fromGeneralReader // see [sectionReader]
	fromContainer
)

// A candidate is a connection as one file describes it.
type candidate struct {
	Found
	descriptor       *engine.Descriptor
	stage            stage
	kind             kind
	implicit         bool // see [engine.Container]
	isContainerOnly  bool // its host resolves only between containers
	isSSLModeImplied bool // see formatIdentity
	isSupplementary  bool // see identifyCandidates
}

// A draft is a connection string that has not been interpreted yet.
type draft struct {
	origin
	name          string        // of the setting
	engine        engine.Engine // nil if the address does not say
	address       engine.ConnString
	base          string // the directory where relative paths start
	fileBase      string // overrides base for file names
	kind          kind
	rank          rank
	isAlternative bool // see [section]
	// declared is the stage that the settings around it say they are for.
	declared    stage
	ignoredKeys []string
	service     ComposeService
}

// set gives the address a setting.
func (d *draft) set(key string, v value) {
	d.address.SetField(key, v.text)
	d.add(v.origin)
}

// splitConnString starts a draft from a connection string, and reports whether it is one.
func (s *scan) splitConnString(d *draft, v value) bool {
	d.add(v.origin)
	// Most settings are no connection string, and this is quicker to see.
	if !strings.ContainsAny(v.text, ":=@.") {
		return false
	}
	e, a, err := connstr.Split(s.Engines, v.text)
	switch {
	case err == nil, errors.Is(err, connstr.ErrUnknown):
	case placeholderPattern().MatchString(v.text):
		s.addUnusableSetting(*d, unfilledTemplateCause, false)
	default:
		s.addWarning(*d, impactProject, err.Error())
	}
	if d.address = a; e != nil {
		d.engine = e
	}
	return err == nil
}

// acceptDraft turns a draft into a candidate, or into a problem.
func (s *scan) acceptDraft(d draft) {
	const incomplete = "a part is known only when the application runs"
	if d.engine == nil && !s.chooseEngine(&d) {
		return
	}
	parsed, err := connstr.Read(d.engine, d.address)
	c := parsed.Config
	d.ignoredKeys = parsed.IgnoredKeys
	descriptor := d.engine.Describe()
	_, hasUnknownOption := descriptor.FindOption(c.Options, func(o engine.Option) bool { return !o.HasPath() && strings.Contains(o.Value, unknownValue) })
	switch {
	case errors.Is(err, engine.ErrInMemory):
		return
	case d.kind == fromGeneralReader && (err == nil && (c.Database == "" || strings.HasSuffix(c.Database, "/")) || strings.Contains(d.address.Database(), unknownValue)):
		return // code that only passes variables on, or the prefix of a URL
	case err != nil && strings.Contains(d.address.Server(), unknownValue), err == nil && (strings.Contains(c.Database, unknownValue) || hasUnknownOption):
		s.addUnusableSetting(d, incomplete, false)
		return
	case err != nil && strings.Contains(d.address.Peek("port"), unknownValue):
		s.addWarning(d, impactNone, err.Error())
		return
	case err == nil && isUnfilledTemplate(c, descriptor), err != nil && placeholderPattern().MatchString(d.address.Server()):
		s.addUnusableSetting(d, unfilledTemplateCause, false)
		return
	case err != nil:
		s.addWarning(d, impactProject, err.Error())
		return
	case c.Database == "" && c.Username == "" && d.address.Server() == "" && !descriptor.IsEmbedded():
		s.addUnusableSetting(d, "it names no host, database or user", false)
		return
	case d.engine.Describe().IsEmbedded():
		if d.kind == fromService { // a path inside the container
			return
		}
		c.Database = s.resolvePath(cmp.Or(d.fileBase, d.base), c.Database)
	case !s.mapToPublishedPort(&c, &d):
		return
	}
	if strings.Contains(c.Username, unknownValue) {
		c.Username = ""
		s.addWarning(d, impactNone, "the user is known only when the application runs")
	}
	if strings.Contains(string(c.Password), unknownValue) {
		c.Password = ""
		s.addWarning(d, impactNone, "the password is known only when the application runs")
	}
	for option := range descriptor.ListOptions(c.Options) {
		if option.HasPath() {
			c.Options = c.Options.With(option.Name, s.resolvePath(cmp.Or(d.fileBase, d.base), option.Value))
		}
	}
	s.addCandidate(d, c, false)
}

func (s *scan) addCandidate(d draft, c engine.Config, implicit bool) {
	descriptor := s.getDescriptor(c)
	// People run production settings against a local copy, so only a remote database counts.
	if declaredStage := max(d.declared, detectAddressStage(c)); declaredStage >= staging && !descriptor.IsLocal(c) && !d.service.IsUnpublished() {
		d.stage = max(d.stage, declaredStage)
	}
	if err := cmp.Or(s.parser.CheckVariables(c, d.env, s.Getenv), connstr.CheckFields(c)); err != nil {
		level := impactNone
		if d.stage == development {
			level = impactProject
		}
		if d.kind == fromGeneralReader {
			level = min(level, impactInferred)
		}
		s.addProblem(d.file, level, fmt.Sprintf("%.80s: %v", d.name, err))
	} else if len(s.candidates) >= maxFindings {
		s.addNotice(".", "only the first %d connections were read", maxFindings)
	} else {
		s.candidates = append(s.candidates, s.newCandidate(d, c, implicit))
	}
}

func (s *scan) newCandidate(d draft, c engine.Config, implicit bool) candidate {
	isUnpublished := d.service.IsUnpublished()
	result := candidate{
		Connection: c, Source: d.file, EnvVars: union(nil, d.env), IgnoredKeys: d.ignoredKeys, Service: d.service, rank: completeRank(d),
		descriptor: s.getDescriptor(c), stage: d.stage, kind: d.kind, implicit: implicit,
		isContainerOnly: isContainerHost(c.Host) && !isUnpublished, isSupplementary: s.isSupplementary || isUnpublished || d.isComputed,
	}
	result.rank.isUnpublished = isUnpublished
	result.rank.isRemote = !result.descriptor.IsLocal(c) && !isUnpublished
	result.rank.lacksDatabase = c.Database == "" || implicit
	result.rank.isMissingFile = result.descriptor.IsEmbedded() && !s.isFile(c.Database)
	result.rank.isOutsideFile = result.descriptor.IsEmbedded() && !filepath.IsLocal(c.Database)
	result.isSSLModeImplied = isSSLModeImplied(c, d.address)
	if result.isContainerOnly {
		s.recordUnusableSetting(d, "its host is the name of a container", true)
	}
	return result
}

func (s *scan) getDescriptor(c engine.Config) *engine.Descriptor {
	e, _ := s.Engines.Lookup(c.Type) // c.Type came from one of s.Engines
	return e.Describe()
}

// chooseEngine finds the engine of an address that names none.
func (s *scan) chooseEngine(d *draft) bool {
	named := func(name string) connstr.Hint {
		found := connstr.FindEngineByDriver(s.Engines, name)
		return func(e engine.Engine) bool { return e == found }
	}
	written, _ := d.address.ParseCommon(d.address.Server()) // Read reports errors
	container := s.findService(written, d.file)
	var err error
	d.engine, err = connstr.ChooseEngine(s.Engines, d.address,
		named(d.name),
		named(path.Base(d.file)),
		func(e engine.Engine) bool { return container != nil && e == container.engine },
		func(e engine.Engine) bool {
			return slices.Contains(s.listDriverTypes(path.Dir(d.file)), e.Describe().Type)
		},
	)
	if err != nil && !errors.Is(err, connstr.ErrUnknown) && len(s.undecided) < maxFindings {
		s.undecided = append(s.undecided, *d)
	}
	return err == nil
}

// A selectedEngine is the engine that the settings of the application in dir choose.
type selectedEngine struct {
	dir    string
	engine engine.Engine
}

// acceptUndecided tries again the drafts whose engine chooseEngine could not tell, now
// that every file is read: by the application's other settings, then by its containers.
func (s *scan) acceptUndecided() {
	s.isSupplementary = true
	for _, d := range s.undecided {
		var err error
		d.engine, err = connstr.ChooseEngine(s.Engines, d.address,
			func(e engine.Engine) bool {
				return slices.ContainsFunc(s.selectedEngines, func(v selectedEngine) bool { return v.engine == e && isWithin(d.base, v.dir) })
			},
			func(e engine.Engine) bool {
				return slices.ContainsFunc(s.services, func(v service) bool { return v.engine == e && v.stage == development })
			},
		)
		if err == nil {
			s.acceptDraft(d)
		} else {
			s.addUnusableSetting(d, err.Error(), false)
		}
	}
}

// listDriverTypes lists the engines whose drivers the nearest package manifests name.
func (s *scan) listDriverTypes(dir string) []string {
	for f := range listAncestors(dir) {
		types, known := s.packages[f]
		if !known {
			for _, file := range s.manifests[f] {
				text := strings.ToLower(s.read(file))
				for _, e := range s.Engines {
					if slices.ContainsFunc(e.Describe().Detection.Packages, func(name string) bool { return strings.Contains(text, name) }) {
						types = append(types, e.Describe().Type)
					}
				}
			}
			s.packages[f] = types
		}
		if len(types) > 0 {
			return types
		}
	}
	return nil
}

// resolvePath returns the slash path from the root of a file that is named from base.
func (s *scan) resolvePath(base, file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	for _, placeholder := range [][2]string{{"%kernel.project_dir%", "."}, {"|DataDirectory|", "App_Data"}} {
		if _, rest, ok := strings.Cut(file, placeholder[0]); ok {
			return path.Join(base, placeholder[1], rest)
		}
	}
	// sqlite:///home/me/project/app.db lost a slash on the way here.
	root := filepath.ToSlash(s.Root) + "/"
	if rest, ok := strings.CutPrefix(file, root); ok {
		return path.Clean(rest)
	} else if rest, ok := strings.CutPrefix("/"+file, root); ok && strings.Count(root, "/") > 2 {
		return path.Clean(rest)
	}
	if path.IsAbs(file) || len(file) > 1 && file[1] == ':' {
		return file
	}
	return path.Join(base, file)
}
