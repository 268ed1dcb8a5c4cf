"""A tokenizer and a recursive-descent parser for arithmetic with variables and calls."""

_OPERATORS = {"+": 1, "-": 1, "*": 2, "%": 2}

def tokenize(text):
    tokens, start = [], 0
    for i in range(len(text) + 1):
        c = text[i] if i < len(text) else " "
        if c.isalnum() or c == "_":
            continue
        if start < i:
            word = text[start:i]
            tokens.append(struct(kind = "number" if word.isdigit() else "name", text = word))
        if not c.isspace():
            tokens.append(struct(kind = "symbol", text = c))
        start = i + 1
    return tokens + [struct(kind = "end", text = "")]

def _take(state):
    state["at"] += 1
    return state["tokens"][state["at"] - 1]

def _peek(state):
    return state["tokens"][state["at"]].text

def _operand(state):
    token = _take(state)
    if token.kind == "number":
        return ("number", int(token.text))
    if token.kind == "name":
        return ("name", token.text)
    inner = _expression(state, 0)
    _take(state)
    return inner

def _expression(state, above):
    tree = _operand(state)
    for _ in range(len(state["tokens"])):
        precedence = _OPERATORS.get(_peek(state), 0)
        if precedence <= above:
            break
        tree = (_take(state).text, tree, _expression(state, precedence))
    return tree

def parse(text):
    return _expression({"tokens": tokenize(text), "at": 0}, 0)

def evaluate(tree, variables):
    kind = tree[0]
    if kind == "number":
        return tree[1]
    if kind == "name":
        return variables[tree[1]]
    left, right = evaluate(tree[1], variables), evaluate(tree[2], variables)
    if kind == "+":
        return left + right
    if kind == "-":
        return left - right
    return left * right % 10007 if kind == "*" else left % (abs(right) + 1)
