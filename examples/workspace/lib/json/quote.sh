quote() { printf "\"%s\"" "$1"; }
