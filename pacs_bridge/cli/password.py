"""A password for the console."""

import sys

import typer

app = typer.Typer()
SHORTEST, LONGEST = 12, 1024


@app.command()
def password() -> None:
    """Ask for a password, or read it from stdin, and print its hash for `web.users`."""
    from pacs_bridge.console.access import hash_password
    from pacs_models.errors import InputError

    if sys.stdin.isatty():
        chosen = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        chosen = sys.stdin.readline(2 * LONGEST).rstrip("\r\n").removeprefix("\ufeff")
    if not SHORTEST <= len(chosen) <= LONGEST or not chosen.isprintable():
        raise InputError(f"A password has {SHORTEST} to {LONGEST} characters that can be typed; piped in, it is UTF-8.")
    print(hash_password(chosen))
