"""The server's shortcuts give what the plain ways do."""

import asyncio
from unittest import mock

import pytest
from starlette.exceptions import HTTPException

from textmargin_plugins.web.serving import bodies, schemas
from textmargin_plugins.web.serving.connections import JoiningTransport


def test_a_turn_s_writes_are_joined_and_none_is_lost_at_the_close():
    real = mock.Mock(**{"is_closing.return_value": False})

    async def talk():
        transport = JoiningTransport(real)
        transport.write(b"head ")
        transport.write(b"body")
        await asyncio.sleep(0)
        transport.write(b"last")
        transport.close()
        await asyncio.sleep(0)

    asyncio.run(talk())
    calls = [call for call in real.mock_calls if call != mock.call.is_closing()]
    assert calls == [mock.call.write(b"head body"), mock.call.write(b"last"), mock.call.close()]


@pytest.mark.parametrize(
    "schema", [schemas.PredictRequest, schemas.RankRequest, schemas.ExplainRequest]
)
@pytest.mark.parametrize(
    "body",
    [
        rb'{"texts": ["caf\u00e9 \ud83d\ude00"], "top": 2, "min_confidence": 1}',
        rb'{"texts": ["half \ud83d"]}',
        b'\xef\xbb\xbf{"texts": ["a"]}',
        b'{"texts": ["a"], "texts": ["b"]}',
        b'{"texts": ["a"], "top": 2.0}',
        b'{"texts": ["a"], "top": true}',
        b'{"texts": ["a"], "min_confidence": NaN}',
        b'{"texts": [7]}',
        b'{"texts": ["\xff"]}',
        b'{"documents": [{"id": 123456789012345678901234567890, "a": NaN, "b": [0.1, 1e400]}]}',
        b'{"document": {"a": {"b": null}, "c": -0.0}}',
        b'{"inputs": "a", "parameters": {"top_k": 1}, "other": 1}',
        b'{"inputs": ["a", 1]}',
        b"[]",
    ],
)
def test_both_parsers_agree(body, schema):
    def outcome(parse):
        try:
            return repr(parse(body, schema))
        except HTTPException as error:
            return error.detail

    assert outcome(bodies.parse) == outcome(bodies._parse_in_python)
