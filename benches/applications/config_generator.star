"""Merge layers of nested configuration, and write the result as indented text."""

BASE = {
    "replicas": 1,
    "image": {"name": "server", "tag": "latest", "pull": True},
    "resources": {"limits": {"cpu": 2, "memory": "1Gi"}, "requests": {"cpu": 1, "memory": "256Mi"}},
    "ports": [{"name": "http", "port": 80}, {"name": "metrics", "port": 9090}],
    "labels": {"team": "platform"},
}

def merge(base, overlay):
    result = dict(base)
    for key, value in overlay.items():
        if type(value) == "dict" and type(result.get(key)) == "dict":
            result[key] = merge(result[key], value)
        else:
            result[key] = value
    return result

def render(value, indent = ""):
    text = ""
    if type(value) == "dict":
        for key in sorted(value):
            text += "\n" + indent + key + ":" + render(value[key], indent + "  ")
    elif type(value) == "list":
        for item in value:
            text += "\n" + indent + "-" + render(item, indent + "  ")
    else:
        text = " " + repr(value)
    return text

def main():
    size = 0
    for service in range(8000):
        for region in ["eu", "us", "asia"]:
            config = merge(BASE, {"image": {"tag": "v1.%d" % service}, "labels": {"region": region}})
            if service % 3 == 0:
                config = merge(config, {"replicas": 3, "resources": {"limits": {"cpu": 8}}})
            size += len(render(config))
    print(size)

main()
