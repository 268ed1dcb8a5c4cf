--- each annotation is evaluated before its top-level statement, and equal constant ones share a global
Name = int
def outer(a: int, b: list[Name] = [], *rest: tuple[int, ...]) -> int | None:
    def inner(c: int) -> None:
        pass
    d: int = a
    return d
--- an alias with a parameter
type Many[T] = list[T]
