#!/bin/sh
# `git` in a confined shell. A work tree's `.git` is read-only, because a git outside the sandbox may read it. But
# `checkout` and `restore` insist on writing the index, so they get a copy of it, which is then thrown away.

real_git() (
  IFS=:
  for folder in $PATH; do
    if [ -f "$folder/git" ] && [ -x "$folder/git" ] && [ ! "$folder/git" -ef "$0" ]; then
      printf '%s\n' "$folder/git"
      return
    fi
  done
  echo "git is not installed." >&2
  return 127
)

git=$(real_git) || exit

# Prints the index, if the command is one of those two and its repository is read-only.
read_only_index() {
  while [ $# -gt 0 ]; do
    case $1 in
      -C) cd "$2" || return; shift ;;
      -c) shift ;;
      --git-dir*) return ;;
      -*) ;;
      checkout | restore)
        folder=$("$git" rev-parse --absolute-git-dir) && [ ! -w "$folder" ] && printf '%s\n' "$folder/index"
        return ;;
      *) return ;;
    esac
    shift
  done
}

index=$(read_only_index "$@" 2>/dev/null)
[ -n "$index" ] || exec "$git" "$@"

# With `--overlay`, `checkout` takes only files. Otherwise it would replace all of them, and then fail to move HEAD.
subcommand=
for word; do
  shift
  set -- "$@" "$word"
  case $subcommand:$word in
    :checkout) subcommand=$word; set -- "$@" --overlay ;;
    :restore) subcommand=$word ;;
  esac
done

copy=$(mktemp -d) || exit
trap 'rm -rf "$copy"' EXIT
cp -p "$index" "$copy/index" || exit
GIT_INDEX_FILE=$copy/index "$git" "$@" && exit
code=$?
echo "git is read-only here. It restores files, but does not switch branches." >&2
exit $code
