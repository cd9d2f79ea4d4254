package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/ask"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func newAskCommand(a *app) *cobra.Command {
	var choice ask.Choice
	cmd := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Have a model write the SQL for a question, and run it",
		Long: "Have a model write the SQL for a question, and run it. The model is sent the question and the schema, and no rows.\n" +
			"The key comes from OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, GOOGLE_API_KEY or DBCLI_API_KEY.",
		Example: `  dbcli-mcp ask --demo "which customers spent most?"
  dbcli-mcp ask --base-url http://localhost:11434/v1 --model qwen3 "how many orders are late?"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readEnvironment(cmd.LocalFlags(), a.getenv); err != nil {
				return err
			}
			return a.runAsk(cmd, choice, strings.Join(args, " "))
		},
	}
	cmd.Flags().StringVar(&choice.Provider, "provider", "", "the provider's `name`: openai, anthropic, gemini or local (default: the one whose key is set)")
	cmd.Flags().StringVar(&choice.BaseURL, "base-url", "", "the `URL` of an OpenAI-compatible server, such as http://localhost:11434/v1")
	cmd.Flags().StringVar(&choice.Model, "model", "", "the model's `name` (default: one for each provider)")
	return cmd
}

func (a *app) runAsk(cmd *cobra.Command, choice ask.Choice, text string) error {
	output, err := a.newResultOutput(cmd)
	if err != nil {
		return err
	}
	defer output.close()
	model, err := ask.NewModel(choice, a.getenv)
	if err != nil {
		return err
	}
	stopProgress := func() {}
	printStatus := func(line, activity string) {
		stopProgress()
		fmt.Fprintln(cmd.ErrOrStderr(), format.EscapeControlChars(line))
		stopProgress = showProgress(cmd, activity)
	}
	printStatus("Asking "+model.String()+".", "waiting")
	err = ask.Question{
		Text: text, Model: model, RunSQL: output.run,
		UseDatabase: func(use func(*query.Database) error) error { return a.scope.Use(cmd.Context(), "ask", "", use) },
		OnSQL:       func(sql string) { printStatus(sql, "running") },
		OnRetry:     func(err error) { printStatus("That failed: "+err.Error()+". Asking once more.", "waiting") },
	}.Answer(cmd.Context())
	stopProgress()
	if err != nil {
		return err
	}
	return output.print()
}
