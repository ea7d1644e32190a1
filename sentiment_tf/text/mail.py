"""Detection of the parts of a mail that are not its author's message: quoted replies and the signature."""

import tensorflow as tf

from sentiment_tf.text.segments import LINE_START, Segments
from sentiment_tf.text.strings import get_next, is_match

_QUOTED_LINE = rf"{LINE_START}>+(?:[ \"'A-Za-z].*)?"  # Not `>_<` or `>5`.
# After a heading that introduces no one's words, `>` is a bullet.
_HEADING = r"(?s).*:"
_SPEECH_HEADING = r"(?is).*\b(?:wrote|writes|sa(?:id|ys)|quot\w+|repl\w+|respon\w+|message|e?mail|from)\b.*"
_ATTRIBUTION = rf"\s*(?:On .*\d|.*\d:\d\d).* wrote ?:.*|{LINE_START}(?:On .*\d.*<.*@.*|.*@.* wrote ?:|wrote ?:)"
_MESSAGE_SEPARATOR = (
    rf"(?i)\s*(?:-{{2,}} ?(?:original|forwarded) message.*|begin forwarded message:.*)|{LINE_START}from: .* sent: .*"
)
_FROM_HEADER = rf"(?i){LINE_START}(?:_+|from: .*)"
_NEXT_HEADER = rf"(?i){LINE_START}(?:from|sent|date|to|subject): .*"

_NAME = r"(?:[A-Z][^\s,|!?]*(?: [A-Z][^\s,|!?]*){0,3}(?: ?[,|(-].*)?)"
_FORMAL_SIGN_OFF = (
    r"(?:(?:with )?(?:(?:very )?best|kind(?:est)?|warm(?:est)?|many thanks and|thanks (?:and|&)) )?regards"
    r"|(?:best|warm) wishes|(?:yours )?sincerely(?: yours)?|yours (?:faithfully|truly)|respectfully"
)
_INFORMAL_SIGN_OFF = (
    r"(?:many )?thanks(?: again| in advance)?|thank you|cheers|(?:all the )?best|warmly|yours|take care"
)
_SIGNATURE_START = "|".join((
    rf"{LINE_START}(?:--|(?i:{_FORMAL_SIGN_OFF})[,.!]?|(?i:{_INFORMAL_SIGN_OFF}), {_NAME})",
    rf"\s*(?i:{_FORMAL_SIGN_OFF}), {_NAME}",
    r"\s*(?:Sent (?:from|via) (?:my (?:[A-Z]|i[A-Z]|phone|mobile)|(?:Yahoo )?Mail|Outlook|Gmail)|Get Outlook for ).*",
    r"(?i:\s*(?:confidentiality notice|this (?:e-?mail|message) .*(?:is|are|be|contains?) .*confidential).*)",
))  # fmt: skip
_SIGN_OFF_LINE = rf"{LINE_START}(?i:{_INFORMAL_SIGN_OFF}|have an? \w+ (?:day|week|weekend))[,.!]?"
_POSTSCRIPT = rf"{LINE_START}(?i:p\.? ?s\b).*"

# Matches in every text of one line that has such a part.
MAIL_PREFILTER = (
    r"wrote ?:|Sent |Get Outlook|(?i:regards|wishes|sincerely|yours|respectfully|confidential|(?:al|ed) message)"
)


def find_ignored_segments(segments: Segments) -> tf.Tensor:
    """Return a `[segments]` mask of quoted replies and signatures. A text that has nothing else is kept whole."""
    strings = segments.strings
    has_marker = segments.fill_forward(is_match(strings, _QUOTED_LINE), segments.starts_line)
    is_list_heading = ~has_marker & is_match(strings, _HEADING) & ~is_match(strings, _SPEECH_HEADING)
    is_quoted = has_marker & ~segments.fill_forward(is_list_heading, ~has_marker)
    is_attribution = is_match(strings, _ATTRIBUTION)
    is_marked = is_quoted | is_attribution
    # A mail that begins with headers or a sign-off has its message after them.
    is_header = is_match(strings, _NEXT_HEADER)
    follows_message = segments.count_preceding(~is_marked & ~is_header) > 0

    def is_followed_by(mask: tf.Tensor) -> tf.Tensor:
        return get_next(mask & ~segments.starts_text)

    starts_earlier_mail = follows_message & (
        is_match(strings, _MESSAGE_SEPARATOR)
        | (is_match(strings, _FROM_HEADER) & is_followed_by(is_header))
        | (is_attribution & ~is_followed_by(is_marked))  # With `>` marks, the author may reply below.
    )
    is_earlier_mail = starts_earlier_mail | (segments.count_preceding(starts_earlier_mail) > 0)
    starts_signature = follows_message & (
        is_match(strings, _SIGNATURE_START)
        | (is_match(strings, _SIGN_OFF_LINE) & is_followed_by(is_match(strings, LINE_START + _NAME)))
    )
    is_signature = segments.fill_forward(starts_signature, starts_signature | is_match(strings, _POSTSCRIPT))
    is_ignored = is_marked | is_earlier_mail | is_signature
    return is_ignored & segments.has_any_in_text(~is_ignored)
