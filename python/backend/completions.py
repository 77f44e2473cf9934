"""Writes completions for bash, zsh and fish from the command's own help, so that they cannot fall behind it."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Flag(NamedTuple):
    names: list[str]
    value: str  # The placeholder, such as FILE; empty for a switch.
    choices: list[str]
    help: str

    @property
    def takes_file(self) -> bool:
        return self.value in ("FILE", "MODEL", "PATH")


class Command(NamedTuple):
    name: str
    help: str
    flags: list[Flag]


def entries(text: str) -> list[tuple[str, str]]:
    """A help page's indented entries, each as its term and its description."""
    found = re.findall(r"^  (\S+(?: \S+)*)((?:  .*)?(?:\n {4,}.*)*)", text, re.MULTILINE)
    return [(term, " ".join(description.split())) for term, description in found]


def parse_flag(term: str, description: str) -> Flag:
    names = re.findall(r"(?<![\w-])--?[a-z][\w-]*", re.split(r" (?:Needs|Excludes):", term)[0])
    value = next((word for word in term.replace(",", " ").split() if not word.startswith("-")), "")
    value = "" if value.endswith(":") else value
    if value != "WORD":
        return Flag(names, value, [], description)
    text, _, words = description.rpartition(": ")
    return Flag(names, value, words.split(", "), text)


def read_commands(program: Sequence[str]) -> list[Command]:
    def help_of(*words: str) -> str:
        return subprocess.run([*program, *words, "--help"], check=True, capture_output=True, text=True).stdout

    listing = help_of().partition("\nCommands:\n")[2].partition("\n\n")[0]
    commands = [
        Command(name, text, [parse_flag(*entry) for entry in entries(help_of(name)) if entry[0].startswith("-")])
        for name, text in entries(listing)
    ]
    if not commands or not all(command.flags for command in commands):
        raise RuntimeError("cannot find the commands and their flags in the output of --help")
    return commands


def bash(commands: list[Command]) -> str:
    cases = []
    for command in commands:
        for flag in command.flags:
            if flag.value and not flag.takes_file:
                patterns = "|".join(f"{command.name}:{name}" for name in flag.names)
                cases.append(f"    {patterns}) words='{' '.join(flag.choices)}' files= ;;")
        names = " ".join(name for flag in command.flags for name in flag.names)
        cases.append(f"    {command.name}:*) [[ $word != -* ]] || words='{names}' files= ;;")
    newline = "\n"
    return f"""_flopsight() {{
  local commands='{" ".join(command.name for command in commands)}'
  local word=${{COMP_WORDS[COMP_CWORD]}} command=${{COMP_WORDS[1]}} words= files=yes
  [[ " $commands " == *" $command "* ]] || command=summary
  ((COMP_CWORD > 1)) || command=
  case $command:${{COMP_WORDS[COMP_CWORD - 1]}} in
{newline.join(cases)}
    *) words="$commands --help --version" ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; [[ -z $files ]] || compgen -f -- "$word")
}}
complete -o filenames -F _flopsight flopsight
"""


def zsh(commands: list[Command]) -> str:
    def spec(name: str, flag: Flag) -> str:
        action = "_files" if flag.takes_file else f"({' '.join(flag.choices)})" if flag.choices else " "
        value = f":{flag.value.replace(':', ' to ')}:{action}" if flag.value else ""
        text = re.sub(r"([][\\:])", r"\\\1", flag.help)
        return shlex.quote(f"*{name}[{text}]{value}")

    lines = ["#compdef flopsight", "", "local -a commands=("]
    lines += [f"  {shlex.quote(f'{command.name}:{command.help}')}" for command in commands]
    lines += [")", "if ((CURRENT == 2)); then", "  _describe command commands", "  _files", "  return", "fi"]
    lines += ["local command=summary", "if [[ -n ${(M)commands:#${words[2]}:*} ]]; then"]
    lines += ["  command=${words[2]}", "  shift words", "  ((CURRENT--))", "fi", "case $command in"]
    for command in commands:
        specs = [spec(name, flag) for flag in command.flags for name in flag.names]
        lines.append(f"  {command.name}) _arguments " + " \\\n    ".join([*specs, "'*:path:_files' ;;"]))
    return "\n".join([*lines, "esac", ""])


def fish(commands: list[Command]) -> str:
    lines = []
    for command in commands:
        lines.append(f"complete -c flopsight -n __fish_use_subcommand -a {command.name} -d {shlex.quote(command.help)}")
        condition = f"__fish_seen_subcommand_from {command.name}"
        if command.name == "summary":
            condition = "not __fish_seen_subcommand_from " + " ".join(c.name for c in commands if c is not command)
        for flag in command.flags:
            words = ["complete", "-c", "flopsight", "-n", condition, "-d", flag.help]
            for name in flag.names:
                words += ["-l" if name.startswith("--") else "-s", name.lstrip("-")]
            if flag.value:
                words += ["-r"] if flag.takes_file else ["-x", "-a", " ".join(flag.choices)]
            lines.append(shlex.join(words))
    return "\n".join([*lines, ""])


def write_completions(program: Sequence[str], share: Path) -> None:
    """Puts each shell's file where that shell looks for it under a prefix's `share` folder."""
    commands = read_commands(program)
    for name, text in (
        ("bash-completion/completions/flopsight", bash(commands)),
        ("zsh/site-functions/_flopsight", zsh(commands)),
        ("fish/vendor_completions.d/flopsight.fish", fish(commands)),
    ):
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, "utf-8")
