# shellcheck shell=bash
# Completion for licol. `_licol_flags COMMAND` and `_licol_offer COMMAND FLAG` follow, generated. Both set `offer`,
# and the second fails for a switch. An empty FLAG stands for a word that is given by its place.

_licol() {
    local current=$2 command=licol waiting='' offer='' word index
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $waiting ]]; then
            [[ $word == = ]] || waiting=
        elif [[ $word == -- ]]; then
            offer=:files
            [[ $command != 'licol run' ]] || ((index + 1 < COMP_CWORD)) || offer=:commands
            break
        elif [[ $word == -* ]] && (_licol_offer "$command" "$word"); then
            waiting=$word
        elif (_licol_flags "$command $word"); then
            command+=" $word"
        fi
    done
    if [[ -z $offer && -z $waiting && $current == -* ]]; then
        _licol_flags "$command"
    elif [[ -z $offer ]]; then
        _licol_offer "$command" "$waiting"
    fi

    case $offer in
        :files | :folders) compopt -o filenames ;;&
        :files) mapfile -t COMPREPLY < <(compgen -f -- "$current") ;;
        :folders) mapfile -t COMPREPLY < <(compgen -d -- "$current") ;;
        :users) mapfile -t COMPREPLY < <(compgen -u -- "$current") ;;
        :commands) mapfile -t COMPREPLY < <(compgen -c -- "$current") ;;
        :runs) offer=$(licol runs 2>/dev/null | grep -oE '^[0-9][0-9a-f-]+') ;&
        *) mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current") ;;
    esac
}

complete -F _licol licol
