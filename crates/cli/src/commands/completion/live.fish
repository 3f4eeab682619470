function __dogwatch_live
    set -l words (commandline -opc)
    set -l current (commandline -ct | string unescape)
    set -e words[1]
    set -g __dogwatch_names (command dogwatch completions fish -- $words "$current" 2>/dev/null)
end
