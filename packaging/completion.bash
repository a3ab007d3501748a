# Bash completion for kernlap. It reads the commands, options and choices from --help.
# shellcheck shell=bash

_kernlap() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help choices='' index
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$1" --help 2>/dev/null | sed -En 's/^  ([a-z]+)  .*/\1/p')"
  else
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
    for ((index = 2; index < COMP_CWORD; ++index)); do
      [[ ${COMP_WORDS[index]} == -- ]] || continue
      # The rest is the profiled program's own command line.
      if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
      return
    done
    if [[ $word == -* ]]; then
      choices=$(sed -En 's/^ +(-[a-z], *)?(--[a-z-]+).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
      choices=$(sed -En "s/^ +$previous [^{ ]*\{([a-z,]+)\}.*/\1/p" <<<"$help" | tr , ' ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _kernlap kernlap
