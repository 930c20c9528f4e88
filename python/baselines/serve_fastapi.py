"""Hugging Face's question-answering format behind FastAPI, with dynamic batching in PyTorch.

It has uvloop, batching on a thread of its own, batches sorted by length, SDPA, and PyTorch's
dynamic quantisation for int8. Its passes of 1,536 tokens were not tuned.
"""

import argparse
import asyncio
import queue
import socket
import sys
import threading

import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from baselines import harness
from baselines.span_reader import Answer, SpanReader


class Inputs(BaseModel):
    question: str
    context: str


class Request(BaseModel):
    inputs: Inputs


Job = tuple[Inputs, asyncio.Future[Answer]]


def work(reader: SpanReader, jobs: queue.SimpleQueue[Job]) -> None:
    """Answers all the waiting requests together, off the event loop's thread."""
    while True:
        batch = [jobs.get()]
        batch += [jobs.get() for _ in range(jobs.qsize())]
        try:
            answers = reader.answer(
                [inputs.question for inputs, _ in batch], [inputs.context for inputs, _ in batch]
            )
        except Exception as error:
            for _, future in batch:
                future.get_loop().call_soon_threadsafe(future.set_exception, error)
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.get_loop().call_soon_threadsafe(future.set_result, answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", choices=["f32", "bf16", "int8"], default="f32")
    parser.add_argument("--threads", type=harness.positive, required=True)
    parser.add_argument("--port", type=int, default=8080)
    flags = parser.parse_args()
    harness.keep_freed_memory()
    torch.set_num_threads(flags.threads)

    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    reader = SpanReader(flags.model, flags.precision)
    threading.Thread(target=work, args=(reader, jobs), daemon=True).start()

    async def answer(request: Request) -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        jobs.put((request.inputs, future))
        return await future

    app = FastAPI()
    app.add_api_route("/", answer, methods=["POST"])
    listener = socket.create_server(("127.0.0.1", flags.port), backlog=4096)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr)
    config = uvicorn.Config(
        app, loop="uvloop", http="httptools", log_level="warning", access_log=False
    )
    uvicorn.Server(config).run(sockets=[listener])


if __name__ == "__main__":
    main()
