package textfile

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// YAMLError formats the first error that the YAML library found as "line N: cause".
func YAMLError(err error) error {
	loadError, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return err
	case loadError.Mark.Line == 0:
		return errors.New(loadError.Message)
	case loadError.ContextMsg != "" && loadError.ContextMark.Line < loadError.Mark.Line:
		// An open quote or bracket is noticed long after the line that needs correction.
		return fmt.Errorf("line %d: %s %s from line %d", loadError.Mark.Line, loadError.Message, loadError.ContextMsg, loadError.ContextMark.Line)
	}
	return fmt.Errorf("line %d: %s", loadError.Mark.Line, loadError.Message)
}
