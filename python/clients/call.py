"""Calls a server with an unmodified client, and prints what the client returns as JSON lines."""

import argparse
import json
from typing import Any

import cohere
from cohere.core import ApiError
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError


def ask_huggingface(url: str, key: str, arguments: dict[str, Any]) -> object:
    def fields(element: object) -> dict[str, object]:
        return {name: getattr(element, name) for name in ("answer", "score", "start", "end")}

    try:
        output = InferenceClient(url, token=key).question_answering(**arguments)
    except HfHubHTTPError as error:
        return {"error": str(error)}
    return [fields(element) for element in output] if isinstance(output, list) else fields(output)


def ask_cohere(url: str, key: str, arguments: dict[str, Any]) -> object:
    try:
        results = cohere.ClientV2(key, base_url=url).rerank(**arguments).results
    except ApiError as error:
        return {"error": f"{type(error).__name__}: {error.body['message']}"}
    return [{"index": each.index, "relevance_score": each.relevance_score} for each in results]


def main() -> None:
    clients = {"huggingface": ask_huggingface, "cohere": ask_cohere}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", choices=clients)
    parser.add_argument("url")
    parser.add_argument("key")
    parser.add_argument("calls", type=json.loads, help="a list of each call's keyword arguments")
    flags = parser.parse_args()
    for arguments in flags.calls:
        print(json.dumps(clients[flags.client](flags.url, flags.key, arguments)))


if __name__ == "__main__":
    main()
