_dogwatch_live() {
    local found
    local -a names
    found=$(command dogwatch completions zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null) || return
    names=(${(f)found})
    compset -P 1 '--*='
    _describe -V name names
    return 0
}
