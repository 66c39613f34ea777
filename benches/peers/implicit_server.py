"""One worker of implicit behind uvicorn, with the vectors of a gnn model.

python -m benches.peers.implicit_server MODEL PORT

It is as quick as its users could make it: uvloop, httptools and orjson, no framework, no log, one
BLAS thread, and a socket of its own, over which the kernel spreads the connections.
"""

import socket
import sys
from collections.abc import Awaitable, Callable
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import orjson
import uvicorn
from implicit.cpu.als import AlternatingLeastSquares
from safetensors.numpy import load_file
from threadpoolctl import threadpool_limits

Message = dict[str, Any]


def texts(tensors: dict[str, Any], name: str) -> list[str]:
    text, ends = tensors[f"{name}.text"].tobytes(), tensors[f"{name}.ends"].tolist()
    return [text[start:end].decode() for start, end in pairwise([0, *ends])]


def main() -> None:
    tensors, port = load_file(sys.argv[1]), int(sys.argv[2])
    threadpool_limits(1)
    users = {name: number for number, name in enumerate(texts(tensors, "users"))}
    items = texts(tensors, "items")
    offsets = tensors["interactions.offsets"].tolist()
    seen = tensors["interactions.items"].astype(np.int64)
    # The bias is one more column, as in implicit's own BPR.
    model = AlternatingLeastSquares(num_threads=1)
    ones = np.ones(len(users), np.float32)
    model.user_factors = np.column_stack([tensors["serving.users"], ones])
    model.item_factors = np.column_stack([tensors["serving.items"], tensors["serving.bias"]])

    async def app(scope: Message, _: object, send: Callable[[Message], Awaitable[None]]) -> None:
        query = dict(parse_qsl(scope["query_string"].decode()))
        user = users[query["user"]]
        # A list of items to leave out is quicker than a row of a SciPy matrix.
        own = seen[offsets[user] : offsets[user + 1]]
        best, scores = model.recommend(
            user, None, N=int(query["k"]), filter_already_liked_items=False, filter_items=own
        )
        rows = zip(best.tolist(), scores.tolist(), strict=True)
        body = orjson.dumps({"items": [{"item": items[at], "score": score} for at, score in rows]})
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    config = uvicorn.Config(
        app,
        loop="uvloop",
        http="httptools",
        lifespan="off",
        access_log=False,
        log_level="warning",
        proxy_headers=False,
    )
    listener = socket.create_server(("127.0.0.1", port), reuse_port=True)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
