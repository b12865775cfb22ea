"""One answer, streamed in each of the four model APIs that the clients speak."""

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json
    namespace: str | None = None
    """Only the Responses API groups tools."""


@dataclass(frozen=True)
class Answer:
    id: str
    model: str
    content: str | Call
    input: int
    """Without the cached tokens."""
    cached: int
    output: int


def anthropic_messages(answer: Answer) -> list[Json]:
    block: Json
    if isinstance(answer.content, Call):
        block = {"type": "tool_use", "id": f"toolu_{answer.id}", "name": answer.content.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.content.arguments)}
        stop = "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer.content}, "end_turn"
    usage = {"input_tokens": answer.input, "cache_read_input_tokens": answer.cached, "output_tokens": 1}
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "model": answer.model, "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": answer.output}},
        {"type": "message_stop"},
    ]


def openai_responses(answer: Answer) -> list[Json]:
    item: Json
    if isinstance(call := answer.content, Call):
        item = {"type": "function_call", "call_id": f"call_{answer.id}", "namespace": call.namespace}
        item |= {"name": call.name, "arguments": json.dumps(call.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.content}]}
    usage = {
        "input_tokens": answer.input + answer.cached,
        "input_tokens_details": {"cached_tokens": answer.cached},
        "output_tokens": answer.output,
        "total_tokens": answer.input + answer.cached + answer.output,
    }
    response = {"id": f"resp_{answer.id}", "model": answer.model}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def openai_chat(answer: Answer) -> list[Json]:
    delta: Json
    if isinstance(answer.content, Call):
        function = {"name": answer.content.name, "arguments": json.dumps(answer.content.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{answer.id}", "type": "function", "function": function}]}
        stop = "tool_calls"
    else:
        delta, stop = {"content": answer.content}, "stop"
    usage = {
        "prompt_tokens": answer.input + answer.cached,
        "prompt_tokens_details": {"cached_tokens": answer.cached},
        "completion_tokens": answer.output,
        "total_tokens": answer.input + answer.cached + answer.output,
    }
    chunk = {"id": f"chatcmpl-{answer.id}", "object": "chat.completion.chunk", "created": 1, "model": answer.model}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


def whole_chat(answer: Answer) -> Json:
    """The same answer, to a request that asks for no stream."""
    start, end = openai_chat(answer)
    choice = {"index": 0, "message": start["choices"][0]["delta"], "finish_reason": end["choices"][0]["finish_reason"]}
    return {**end, "object": "chat.completion", "choices": [choice]}


def gemini(answer: Answer) -> list[Json]:
    part: Json
    if isinstance(answer.content, Call):
        part = {"functionCall": {"name": answer.content.name, "args": answer.content.arguments}}
    else:
        part = {"text": answer.content}
    usage = {
        "promptTokenCount": answer.input + answer.cached,
        "cachedContentTokenCount": answer.cached,
        "candidatesTokenCount": answer.output,
        "totalTokenCount": answer.input + answer.cached + answer.output,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": answer.id, "candidates": [candidate], "usageMetadata": usage}]


BY_PATH_END = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini,
}
