# Runs in a subshell, with $?, $_, PIPESTATUS, $-, $0 and the positional parameters as arguments.
__guardsh_step() {
  {
    \builtin set -- "$SHELLOPTS:${BASHOPTS-}" "$@"
    \builtin set +eux
    \builtin trap - DEBUG ERR RETURN
  } 2>/dev/null
  __guardsh_id=${BASHPID-}.$RANDOM
  {
    \builtin printf '%s\0' '' state "$__guardsh_id" "$$" "$2" "$3" "$4" "$(($# - 5))" "${@:6}" "$1"
    \builtin pwd || \builtin printf '%s' "$PWD"
    \builtin printf '\0'
    [[ $! ]] && \builtin kill -0 "$!" && \builtin printf running
    \builtin jobs -p
    \builtin printf '\0'
    \builtin declare -p
    \builtin printf '\0'
    \builtin declare -f
    \builtin alias -p
    \builtin printf '\0'
  } >&@CHANNEL@ 2>/dev/null

  \builtin unset TMOUT 2>/dev/null
  __guardsh_option= __guardsh_prompt= __guardsh_ps2=${PS2-}
  if [[ -n "@EDITS@" && -t @INPUT@ ]]; then
    # Pasted lines must arrive one by one.
    __guardsh_option=-e
    {
      \builtin bind 'set enable-bracketed-paste off'
      # No key may run code, since only whole lines are judged.
      for __guardsh_map in emacs vi-insert vi-command; do
        for __guardsh_name in shell-expand-line re-read-init-file; do
          \builtin bind -m $__guardsh_map -u $__guardsh_name
        done
        while IFS= \builtin read -r __guardsh_line; do
          __guardsh_line=${__guardsh_line%%\"[: ]*}
          \builtin bind -m $__guardsh_map -r "${__guardsh_line#\"}"
        done <<<"$(\builtin bind -m $__guardsh_map -X)"
      done
    } 2>/dev/null
  else
    LC_ALL=C
    [[ -t @INPUT@ ]] || __guardsh_option=-n@LONGEST@
  fi
  while IFS= \builtin read -r -d '' __guardsh_answer <&@CHANNEL@; do
    case $__guardsh_answer in
      "$__guardsh_id run "*) \builtin printf '%s' "${__guardsh_answer:${#__guardsh_id}+5}"; \builtin exit 0 ;;
      "$__guardsh_id more ") ;;
      "$__guardsh_id more "*) \builtin printf '%s\n' "${__guardsh_answer:${#__guardsh_id}+6}" >&2 ;;
      *) \builtin continue ;;
    esac
    [[ -t @INPUT@ ]] || \builtin printf '%s' "$__guardsh_prompt" >&2
    __guardsh_kind=line
    IFS= \builtin read -r $__guardsh_option -p "$__guardsh_prompt" __guardsh_line <&@INPUT@ || __guardsh_kind=last
    \builtin printf '%s\0' "$__guardsh_kind" "$__guardsh_line" >&@CHANNEL@
    [[ -z "@INTERACTIVE@" ]] || __guardsh_prompt=$__guardsh_ps2
  done
  [[ -z "@INTERACTIVE@" ]] || \builtin printf '%s' '\builtin exit 2'
  \builtin exit 2
}
# After `exec` has closed what bash had put aside, the caller's input would be taken for commands.
__guardsh_check() {
  if [[ /dev/fd/0 -ef /dev/fd/@INPUT@ ]] || ! \builtin : >&@CHANNEL@; then \builtin exit 2; fi
  \builtin return "$1"
}
\builtin readonly -f __guardsh_step __guardsh_check
if [[ -n "@INTERACTIVE@" ]]; then
  # The steps stay out of the history, and `!` and `fc` rewrite nothing that has been judged.
  \builtin enable -n fc
  \builtin history -d -1
  \builtin set +o history +H
fi
\builtin :
