"""The `mehet` command with a quick password hash, since a real one takes a third of a second for each member."""

from mehet import cli, settings

settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

if __name__ == "__main__":
    cli.main()
