"""Random programs that mean the same in Starlark and in Python, with each statement on one line."""

from random import Random

VARIABLES = ["a", "b", "c"]
FUNCTIONS = 3


class Generator:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.lines: list[str] = []
        self.callable: list[str] = []
        self.may_fail = random.random() < 0.5

    def program(self) -> str:
        for index in range(FUNCTIONS):
            self.lines.append(f"def f{index}(a, b = {self.random.randrange(3)}):")
            self.lines += ['    "A docstring."'] * self.random.randrange(2) + ["    c = 1"]
            self.block(1, in_function=True, in_loop=False)
            self.lines += [f"    return {self.number(2)}", ""]
            self.callable.append(f"f{index}")
        self.lines.append("a, b, c = 1, 0, 2")
        for _ in range(3):
            self.block(0, in_function=False, in_loop=False)
        return "\n".join(self.lines) + "\n"

    def number(self, depth: int, loops: bool = True) -> str:
        """An integer. Without `loops`, it has no comprehension."""
        choice = self.random.choice
        if depth == 0:
            return choice([*VARIABLES, *VARIABLES, "0", "1", "2"])
        x, y, z = (self.number(self.random.randrange(depth), loops) for _ in range(3))
        test, other = self.condition(depth - 1, loops), self.condition(depth - 1, loops)
        forms = [
            f"({x} + {y}) % 5",
            f"({x} and {y})",
            f"({x} or {y} or {z})",
            f"({x} and {y} or {z})",
            f"({x} if {test} else {y})",
            f"({x} if {test} else {y} if {other} else {z})",
            f"(lambda a: {x})({y})",
            f"max([1, 0, 2], key = lambda b: {x})",
            f"len([lambda: {x}])",
            *[f"{choice(self.callable)}({x})" for _ in self.callable[:2]],
        ]
        if loops:
            forms.append(f"len([{x} for a in {self.sequence()} if {test}])")
            forms.append(f"len({{{x}: {y} for a in [0, 1] if {test} for _ in range(2) if {other}}})")
        if self.may_fail and self.random.random() < 0.3:
            forms.append(f"(4 // ({x}))")
        return f"({choice(forms)})"

    def condition(self, depth: int, loops: bool = True) -> str:
        choice = self.random.choice
        if depth == 0:
            comparison = f"{self.number(0)} {choice(['<', '==', '!=', '>='])} {self.number(0)}"
            return choice([comparison, comparison, comparison, self.number(0), "a in [0, 2]", "True", "False"])
        x, y = self.condition(depth - 1, loops), self.condition(self.random.randrange(depth), loops)
        return choice([f"({x} and {y})", f"({x} or {y})", f"(not {x})", self.number(depth, loops), x])

    def sequence(self) -> str:
        return self.random.choice(["range(3)", "range(b % 3)", "[]", "[2, 0]", "(c, 1)"])

    def simple(self, in_function: bool, in_loop: bool, loops: bool = True) -> str:
        variable, value = self.random.choice(VARIABLES), self.number(2, loops)
        forms = [f"{variable} = {value}"] * 4 + [f"{variable} ^= {value}", value, "pass", f"a = {value}; b = c"]
        return self.random.choice(forms + ["break", "continue"] * in_loop + [f"return {value}"] * in_function)

    def block(self, depth: int, in_function: bool, in_loop: bool) -> None:
        def line(text: str) -> None:
            self.lines.append("    " * depth + text)

        for _ in range(self.random.randint(1, 3)):
            match self.random.randrange(9) if depth < 3 else None:
                case 0 | 1:
                    for keyword in ["if"] + ["elif"] * self.random.randrange(3):
                        line(f"{keyword} {self.condition(2)}:")
                        self.block(depth + 1, in_function, in_loop)
                    if self.random.random() < 0.5:
                        line("else:")
                        self.block(depth + 1, in_function, in_loop)
                case 2:
                    line(self.random.choice([f"for c in {self.sequence()}:", "for a, c in [(0, 1), (2, b)]:"]))
                    self.block(depth + 1, in_function, in_loop=True)
                case 3:
                    turns = f"turns{len(self.lines)}"
                    line(f"{turns} = 0")
                    line(f"while {self.condition(1, loops=False)}:")
                    line(f"    {turns} += 1")
                    line(f"    if {turns} > 2: break")
                    self.block(depth + 1, in_function, in_loop=True)
                case 4:
                    line(f"if {self.condition(2)}: {self.simple(in_function, in_loop)}")
                case 5:
                    line(f"for b in {self.sequence()}: a = {self.number(1, loops=False)}")
                case _:
                    line(self.simple(in_function, in_loop))
