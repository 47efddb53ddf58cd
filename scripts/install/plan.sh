# shellcheck shell=sh
# Collects what is to be installed, shows all of it, and only then installs it.

tools="$PWD/.tools"

apt_packages=
brew_formulas=
conda_programs= # each is package:program
steps=          # one command to a line
step_summaries=
unobtainable=

have() {
    command -v "$1" >/dev/null 2>&1
}

is_root() {
    [ "$(id -u)" = 0 ]
}

as_root() {
    if is_root; then
        "$@"
    else
        sudo "$@"
    fi
}

# Whether a source of packages is at hand: apt, brew or conda.
can_use() {
    case "$1" in
    apt) have apt-get && { is_root || have sudo; } ;;
    brew) have brew ;;
    conda) have micromamba || have pixi ;;
    esac
}

# plan NAME SOURCE=PACKAGES...
# Plans to install from the first source that is at hand. For conda, NAME must be the program's.
plan() {
    name=$1
    shift
    offered=
    for offer; do
        manager=${offer%%=*}
        packages=${offer#*=}
        if can_use "$manager"; then
            case "$manager" in
            apt) apt_packages="$apt_packages $packages" ;;
            brew) brew_formulas="$brew_formulas $packages" ;;
            conda) conda_programs="$conda_programs $packages:$name" ;;
            esac
            return
        fi
        offered="$offered $manager"
    done
    unobtainable="$unobtainable  - $name (from:$offered)\n"
}

# plan_step COMMAND SUMMARY
# Plans a command that runs after the packages are installed.
plan_step() {
    steps="$steps$1\n"
    step_summaries="$step_summaries  - $2\n"
}

carry_out_plan() {
    if [ -n "$unobtainable" ]; then
        report_unobtainable >&2
        exit 1
    fi
    if [ -z "$apt_packages$brew_formulas$conda_programs$steps" ]; then
        return
    fi
    show_plan
    confirm
    install_packages

    printf '%b' "$steps" | while read -r step; do
        $step </dev/null
    done
}

report_unobtainable() {
    echo "These are missing, and nothing here can install them:"
    printf '%b' "$unobtainable"
    echo "Install them, or one of their sources, and try again."
    echo "apt needs root or sudo, and conda means micromamba or pixi."
}

show_plan() {
    echo "This will install:"
    if [ -n "$apt_packages" ]; then
        echo "  - with apt, as root:$apt_packages"
    fi
    if [ -n "$brew_formulas" ]; then
        echo "  - with Homebrew:$brew_formulas"
    fi
    for entry in $conda_programs; do
        echo "  - ${entry%:*}, from conda-forge, in .tools"
    done
    printf '%b' "$step_summaries"
}

# Asks only where someone can answer.
confirm() {
    if [ ! -t 0 ] || [ -n "${CI:-}" ]; then
        return
    fi
    printf 'Go ahead? [Y/n] '
    read -r answer
    case "$answer" in
    "" | [Yy]*) ;;
    *)
        echo "Nothing was installed." >&2
        exit 1
        ;;
    esac
}

# shellcheck disable=SC2086 # The lists are meant to be split into words.
install_packages() {
    if [ -n "$apt_packages" ]; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends $apt_packages
    fi
    if [ -n "$brew_formulas" ]; then
        brew install $brew_formulas
    fi
    for entry in $conda_programs; do
        install_from_conda "${entry%:*}" "${entry#*:}"
    done
}

# install_from_conda PACKAGE PROGRAM
# Leaves the program in .tools/bin, which the Makefile puts on PATH.
install_from_conda() {
    if ! have micromamba; then
        PIXI_HOME="$tools" pixi global install --channel conda-forge "$1"
        return
    fi
    rm -rf "${tools:?}/$1"
    micromamba create --quiet --yes --override-channels --channel conda-forge \
        --prefix "$tools/$1" "$1"
    mkdir -p "$tools/bin"
    ln -sf "$tools/$1/bin/$2" "$tools/bin/"
}
