"""Take the posts out of what X's API, its archive and collection tools wrap them in."""

from collections.abc import Callable, Iterator
from typing import Any

from itmsc.data.records import nested_value
from itmsc.data.spreadsheets import RawRow

# Keys under which a response lists its posts, and those that stand beside them in X API v2.
_LISTS = ("data", "statuses", "tweets", "posts", "results", "items", "records", "rows", "messages")
_ENVELOPE = {"data", "includes", "meta", "errors", "matching_rules", "__twarc"}
_PICTURES = "media_files"  # the column that is added for a tweet's pictures

Post = dict[str, Any]


def _objects(value: Any) -> list[Post]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _with_pictures(post: Post, included: dict[str, Post], archived: bool) -> Post:
    """An archive names a picture after its tweet and its link. Elsewhere the link must do."""
    keys = nested_value(post, "attachments.media_keys")
    media = (
        _objects(nested_value(post, "extended_tweet.extended_entities.media"))
        or _objects(nested_value(post, "extended_entities.media"))
        or _objects(nested_value(post, "entities.media"))
        or _objects(nested_value(post, "attachments.media"))
        or [included.get(str(key), {}) for key in (keys if isinstance(keys, list) else ())]
    )
    photos = [item for item in media if item.get("type", "photo") == "photo"]
    links = [p.get("media_url_https") or p.get("media_url") or p.get("url") for p in photos]
    names = [link for link in links if isinstance(link, str)]
    if archived:
        tweet = post.get("id_str") or post.get("id")
        names = [f"{tweet}-{link.rpartition('/')[2]}" for link in names]
    return {**post, _PICTURES: names} if names and _PICTURES not in post else post


def _contents(value: Post, is_post: Callable[[Post], bool]) -> list[Any] | None:
    """The posts inside a response, or None if `value` is no response."""
    if value.keys() == {"tweet"} and isinstance(value["tweet"], dict):
        return [value["tweet"]]
    if value and value.keys() <= _ENVELOPE and isinstance(value.get("data", []), dict | list):
        data = value.get("data", [])
        return data if isinstance(data, list) else [data]
    for key in _LISTS:
        if any(map(is_post, _objects(value.get(key)))) and not is_post(value):
            return list(value[key])
    return None


def unwrapped(
    rows: Iterator[RawRow], is_post: Callable[[Post], bool], archive: bool
) -> Iterator[RawRow]:
    """One row a post, whose one cell is a dict. A bare string is a post's text."""
    for number, [value], error, *_ in rows:
        posts, included = [value], {}
        if isinstance(value, dict) and (inside := _contents(value, is_post)) is not None:
            media = _objects(nested_value(value, "includes.media"))
            posts, included = inside, {str(item.get("media_key")): item for item in media}
            for failure in [] if posts else _objects(value.get("errors")):
                cause = failure.get("detail") or failure.get("message") or failure.get("title")
                yield RawRow(number, [{}], f"The response holds an error and no post: {cause}")
        archived = archive or (isinstance(value, dict) and value.keys() == {"tweet"})
        for post in posts:
            if isinstance(post, dict):
                yield RawRow(number, [_with_pictures(post, included, archived)], error)
            elif isinstance(post, str):
                yield RawRow(number, [{"text": post}], error)
            else:
                yield RawRow(number, [{}], "The item is not a JSON object.")
