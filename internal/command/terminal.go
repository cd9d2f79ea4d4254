package command

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printData writes text and a final line feed to standard output: exactly into a
// file or a pipe, and with control characters escaped on a terminal.
func printData(cmd *cobra.Command, text string) error {
	if isTerminal(cmd.OutOrStdout()) {
		text = format.EscapeControlChars(text)
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return wrapOutputError(err)
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
}

// wrapOutputError reports a failed write to standard output, such as a full disk or a closed pipe.
func wrapOutputError(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Internal, "the output is incomplete").WithDetail("%v", err)
}

// readInput returns all of standard input as text.
func readInput(cmd *cobra.Command) (string, error) {
	const maxBytes = 16 << 20
	var data []byte
	read := make(chan error, 1)
	go func() { // so that Ctrl-C ends the wait
		var err error
		data, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxBytes+1))
		read <- err
	}()
	select {
	case <-cmd.Context().Done():
		return "", errReported
	case err := <-read:
		if err != nil {
			return "", fault.New(fault.BadArgument, "standard input cannot be read: %w", err)
		}
	}
	if len(data) > maxBytes {
		return "", fault.New(fault.TooLarge, "standard input is longer than %d MB", maxBytes>>20).WithHint("Send one statement.")
	}
	text, err := textfile.Decode(data)
	return string(text), err
}

// showProgress counts the seconds on a terminal's standard error, until the
// function that it returns is called.
func showProgress(cmd *cobra.Command, activity string) (stop func()) {
	return showRowProgress(cmd, activity, nil)
}

// showRowProgress is [showProgress] with the counts of meter, which may be nil.
func showRowProgress(cmd *cobra.Command, activity string, meter *result.Meter) (stop func()) {
	stderr := cmd.ErrOrStderr()
	if !isTerminal(stderr) {
		return func() {}
	}
	width := 0
	stopTicking := result.CallEverySecond(func(seconds int) {
		line := fmt.Sprintf("%s for %ds", activity, seconds)
		if meter != nil {
			line += ": " + meter.String()
		}
		line += "; Ctrl-C stops it"
		width = max(width, len(line))
		fmt.Fprintf(stderr, "\r%-*s", width, line)
	})
	return func() {
		stopTicking()
		if width > 0 {
			fmt.Fprint(stderr, "\r"+strings.Repeat(" ", width)+"\r")
		}
	}
}

// askYesNo prompts on a terminal. No answer, and Ctrl-C, mean no.
func askYesNo(cmd *cobra.Command, question string) bool {
	if cmd.Context().Err() != nil {
		return false
	}
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	answers := make(chan string, 1)
	go func() { // so that Ctrl-C ends the wait
		var answer string
		_, _ = fmt.Fscanln(cmd.InOrStdin(), &answer) // it buffers nothing of the next answer
		answers <- strings.ToLower(answer)
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-cmd.Context().Done():
		return false
	}
}
