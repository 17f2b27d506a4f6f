"""Makes up secrets, and plants them in arguments, messages and source lines."""

import base64
import random
import re
import shlex
import string

NAMES = ["password", "hf_token", "db", "x", "wandb.entity", "license", "conn", "Cookie"]
URLS = [
    "postgres://bob:{}@db.invalid/x",
    "https://{}@example.invalid/r.git",
    "https://example.invalid/d?sv=1&sig={}",
    "https://example.invalid/hooks/{}",
    "s3://key:a/b@{}@bucket/train.py",
]
MESSAGES = [
    "cannot log in with {secret}",
    "refused {secret!r} for bob",
    "{name}={secret}",
    "{name}: {secret}",
    "with {{'{name}': '{secret}'}}",
    "Command '['curl', '-u', 'bob:{secret}']' returned 1",
    "Authorization: Basic {secret}",
    "cannot reach {url}.",
    "cannot open '/run/{secret}/x'",
]
STATEMENTS = [
    "go({secret!r})",
    "go(x=b{secret!r})  # or {secret}",
    'go(r"{secret}", "a" "{secret}")',
    'go(f"{{len([])}}{secret}")',
    "go(f\"{{len('{secret}')}} {{{{{secret}}}}}\")",
    'go({{"{name}": "{url}"}})',
    'go(f"""\n{name}: {secret} {{go()}}\n{secret}""", go())',
    "go('a\\\n{secret}', go())",
]
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


class Secrets:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.planted = []

    def text(self, alphabet, shortest, longest):
        return "".join(self.random.choices(alphabet, k=self.random.randint(shortest, longest)))

    def number(self):
        return self.plant(self.text("123456789", 8, 12))

    def plant(self, secret):
        self.planted.append(secret)
        return secret

    def new(self):
        mixed = string.ascii_letters + string.digits
        makers = [
            self.number,
            lambda: self.plant(self.text(string.ascii_lowercase, 6, 9)),
            lambda: self.plant(self.text(string.ascii_uppercase, 6, 12)),
            lambda: self.plant(self.text("0123456789abcdef", 32, 40)),
            lambda: "hf_" + self.plant(self.text(mixed, 8, 34)),
            lambda: self.plant(base64.b64encode(self.random.randbytes(20)).decode()[:-1]) + "=",
            lambda: self.random.choice("!@#$%&,;=(/").join(
                self.plant(self.text(mixed, 6, 8)) for _ in range(2)
            ),
            lambda: "-" + self.plant(self.text(string.ascii_lowercase, 6, 9)),
        ]
        return self.random.choice(makers)()

    def fill(self, forms):
        form = self.random.choice(forms)
        secret = self.new()
        url = self.random.choice(URLS).format(secret)
        return form.format(secret=secret, name=self.random.choice(NAMES), url=url)

    def arguments(self, count):
        forms = [
            "--{name}\0{secret}",
            "--{name}={secret}",
            "{name}={secret}",
            "+log.{name}='{secret}'",
            "-p{secret}",
            "-k\0{secret}",
            "{secret}",
            "--data\0{url}",
            '--cfg\0{{"{name}": "{secret}"}}',
            "-H\0{name}: two {secret}",
        ]
        return [word for _ in range(count) for word in self.fill(forms).split("\0")]

    def command(self, python, script):
        """Runs the script, with secrets in its arguments and in whatever starts it."""
        direct = [python, script, *self.arguments(12)]
        variable = f"SOME_THING={shlex.quote(self.new())}"
        inline = f"import runpy; x = {self.new()!r}; runpy.run_path('./{script}')"
        return self.random.choice(
            [
                ["env", f"SOME_THING={self.new()}", *direct],
                ["bash", "-c", f"export {variable}; {shlex.join(direct)} # {self.new()}"],
                ["sh", "-ec", f": <<'END'\n{self.new()}\nEND\n{variable} {shlex.join(direct)}"],
                ["bash", "-c", shlex.join([python, "-c", inline, *self.arguments(4)])],
                [python, "-uc", inline, *self.arguments(4)],
            ]
        )

    def message(self, count=6):
        return " ".join(self.fill(MESSAGES) for _ in range(count))

    def statement(self):
        return self.fill([*STATEMENTS, f"go(7, {self.number()})"])

    def found_in(self, output):
        text = output if isinstance(output, str) else output.decode("latin-1")
        return [secret for secret in self.planted if secret in text]
