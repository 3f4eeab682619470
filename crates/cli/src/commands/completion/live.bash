_dogwatch_live() {
    local line=${COMP_LINE:0:COMP_POINT} names name
    names=$(command dogwatch completions bash -- "${line:-${COMP_WORDS[*]:0:COMP_CWORD+1}}" \
        "${2-${COMP_WORDS[COMP_CWORD]}}" 2>/dev/null) || return
    COMPREPLY=()
    # Not through compgen, which would expand them.
    while IFS= read -r name; do
        [[ $name ]] && COMPREPLY+=("$name")
    done <<<"$names"
    compopt +o default +o bashdefault 2>/dev/null
    return 0
}
