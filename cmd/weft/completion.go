package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weft/weft/operators/join"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's script for completing commands, flags and their values",
		Example: `  # bash, with the bash-completion package; put this in ~/.bashrc
  source <(weft completion bash)

  # zsh, with ~/.zfunc in its fpath
  mkdir -p ~/.zfunc && weft completion zsh > ~/.zfunc/_weft

  # fish
  mkdir -p ~/.config/fish/completions && weft completion fish > ~/.config/fish/completions/weft.fish

  # PowerShell; run the file from your profile
  weft completion powershell > weft-completion.ps1`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			root, out := command.Root(), command.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(out)
			}
			return usage("unknown shell %q; choose from %s", args[0], strings.Join(command.ValidArgs, ", "))
		},
	}
}

// completeFlags offers each flag what its help calls its value: a FILE, a DIR, choices such as yes|no, or nothing.
func completeFlags(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		var choices []string
		directive := cobra.ShellCompDirectiveNoFileComp
		switch value, _ := pflag.UnquoteUsage(flag); {
		case value == "" || value == "FILE":
			return
		case value == "DIR":
			directive = cobra.ShellCompDirectiveFilterDirs
		case flag.Name == "type":
			for t := join.Inner; t <= join.RightMark; t++ {
				choices = append(choices, t.String())
			}
		case strings.Contains(value, "|"):
			choices = strings.Split(value, "|")
		}
		// It fails only for a flag that does not exist, or that has its own completion.
		_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, directive))
	})
}
