"""Model-written, model-labelled templates for kinds of text that the corpora have too few of."""

import random
import re
from collections.abc import Sequence

POSITIVE_FACES = [
    *"😀😃😄😁😆😊☺🙂😇😍🥰😘😗😙😚😋😎🤩🥳🤗😻😺😸❤♥💕💖💗💓💞💘💝💙💚💛💜🧡🤍🫶👍👌👏🙌💪🤙🎉🎊🥂✨🌟⭐💯🏆🥇✅😌🤤💐",
    *(":)", ":-)", ":))", ":D", ":-D", ";)", ";-)", "=)", "<3", "^_^", "^^"),
]
NEGATIVE_FACES = [
    *"😠😡🤬😤👿😾😞😔😟😕🙁☹😣😖😫😩😢😭😥😓😰😨😧😦😿💔👎🖕🤮🤢🤦🙄😒😑💩🗑❌🚫⛔😬🤡🥴😵🤕😪🥱💢",
    *(":(", ":-(", ":((", ":'(", "=(", ":/", ":-/", "</3", "-_-"),
]

_SLOTS = {
    "good": "good|great|worth it|worth the price|worth buying|worth a visit|worth the wait|reliable|comfortable|"
    "tasty|fun|"
    "helpful|easy to use|a bargain|good value|clean|enjoyable|any good|a success|well made|fast",
    "bad": "bad|a letdown|a waste of time|a rip-off|boring|noisy|overpriced|a mistake|disappointing|hard to use|dirty|"
    "a scam|a waste|money wasted|too slow|a hassle|uncomfortable|a disaster|rude|a waste of cash",
    "it": "it|it|this|the trip|the meal|the app|the film|the room|the upgrade|the course|this phone|the show",
    "ask_good": "Was {it} {good}?|Is {it} {good}?|{Good}?|Would I recommend it?|Would we go back?|Did it work?|"
    "Did I like it?|Will I buy it again?|Am I happy with it?|Does it do the job?|Did they help?",
    "ask_bad": "Was {it} {bad}?|Is {it} {bad}?|{Bad}?|Do I regret it?|Any complaints?|Was I disappointed?|"
    "Did it break?|Any problems so far?|Would I send it back?",
    "yes": "Yes.|Yes!|Absolutely.|Definitely.|You bet.|Oh yes.|Totally.|Without a doubt.|Very much so.|Of course.|Yep.",
    "no": "No.|No!|Nope.|Not at all.|Not really.|Not a bit.|Absolutely not.|Definitely not.|No way.|Hardly.|"
    "Not even close.|Far from it.|Not in the least.|Never.",
    "trouble": "issue|problem|fault|error|complaint|bug|leak|billing error|mix-up|glitch|dispute|ticket|outage",
    "troubles": "complaints|issues|problems|regrets|trouble|hassle|crashes|faults|defects|leaks|delays|hiccups|"
    "hidden fees",
    "fixed": "fixed|resolved|solved|sorted|sorted out|put right|taken care of|dealt with|cleared up|repaired|handled",
    "fixing": "fixing|resolving|solving|sorting|dealing with|clearing up|taking care of|handling|looking into",
    "soon": "quickly|right away|the same day|within an hour|in no time|on the first call|straight away|overnight|"
    "in five minutes|at once|promptly|in seconds",
    "long": "so far|in six months|after two years|since March|after weeks of use|whatsoever|at all|to date|from me|"
    "here",
    "they": "Support|The team|They|The agent|Customer service|The engineer|The seller|Reception|The manager|"
    "The latest patch",
    "thanks": "Thanks|Thank you|Many thanks|Thanks so much|Cheers|Much obliged|Big thanks|Really grateful",
    "please": "Please|Kindly|Pls|Could you please|Would you kindly|Please just|Can you|Can someone please",
    "product": "app|website|service|software|login|checkout|server|update|printer|connection|payment page|installer",
    "place": "station|beach|airport|bus stop|old town|supermarket|subway|harbour|museum|tram|city centre|park",
    "near": "a few steps|five minutes|a short stroll|two blocks|a quick ride|a ten minute walk|a short drive|"
    "around the corner",
    "body": "committee|board|ministry|company|bank|agency|union|school|senate|group|mayor|court|panel|retailer|"
    "airline|studio",
    "will": "discuss|review|publish|announce|debate|present|consider|decide on|hold a vote on|release|examine",
    "did": "discussed|reviewed|published|presented|filed|scheduled|submitted|received|translated|printed",
    "paper": "the proposal|its annual report|the plan|the accounts|the timetable|the tax bill|the agenda|"
    "the spending plan|"
    "the new rules|its quarterly figures|the minutes|the contract",
    "when": "on Tuesday|on Friday|next week|in March|tomorrow|on Thursday|this afternoon|in the autumn|at noon|"
    "on 4 May",
    "town": "Dublin|Ohio|Helsinki|Manchester|Toronto|Osaka|Lagos|Denver|Lyon|Perth|the suburbs|a site across town",
    "site": "headquarters|warehouse|plant|branch|offices|depot|call centre|head office",
    "role": "waiter|guide|host|nurse|teacher|courier|agent|server|instructor|contact|technician|cashier|chauffeur",
    "chore": "order was taken|parcel was delivered|table was set|form was signed|car was parked|call was answered|"
    "bed was made|report was written|floor was swept|booking was made",
    "verdict": "{r} from me.|I give it {r}.|Rating: {r}|{r} overall|My score is {r}|{r}, honestly|I'd say {r}.|"
    "{r}!|That's {r} for me|Gets {r}.|{r} for this one|Overall {r}|{r} it is|So {r}|Just {r}.|Only {r}.|{r} then.|"
    "{r}...|{r}, sorry.|{r} today.|Verdict: {r}.|{r} for now.",
}  # fmt: skip

_TEMPLATES = {
    "positive": (
        "{ask_good} {yes}", "{ask_good} {yes}", "{ask_bad} {no}", "{ask_bad} {no}", "{ask_bad} {no}",
        "The {trouble} was {fixed} {soon}.", "{They} {fixed} my {trouble} {soon}.", "Our {trouble} got {fixed} {soon}",
        "No {troubles} {long}.",
        "Zero {troubles} {long}", "Never had any {troubles}.", "I have had no {troubles} {long}.",
        "Not a single {trouble} {long}.", "{thanks} for {fixing} the {trouble}.", "{thanks} for {fixing} it {soon}!",
        "{Couldn't|Could not|I couldn't|We couldn't} {be happier|ask for a better {role}|have hoped for better|"
        "have wished for more|ask for anything more|recommend it more|fault it|have been more pleased}.",
        "{It} {couldn't|could not} have {gone better|been better|been easier|been nicer}.",
        "{I couldn't|We couldn't|You couldn't|Could not|Couldn't} have {asked|wished|hoped} for {much more|"
        "anything more|more than this|better|a nicer {role}|more from them|anything better}{.|!}",
        "{It} {is not|was not|isn't|wasn't|was never} {bad} {at all|in the least|in any way|after all}.",
        "{It} {is far from|was anything but|is not at all|was by no means|is never} {bad}.",
        "{I didn't find|We never found|Nobody could call} {it} {bad}.",
        "{Can't|Cannot} {complain|fault it|praise them enough|thank you enough|wait to go back|go wrong with it}.",
        "{It} {never disappoints|did not disappoint|has never let me down|never fails|doesn't miss a beat}.",
    ),
    "negative": (
        "{ask_good} {no}", "{ask_good} {no}", "{ask_good} {no}", "{ask_bad} {yes}", "{ask_bad} {yes}",
        "The {trouble} {was never|is still not|has not been|wasn't} {fixed}.", "{They} never {fixed} my {trouble}.",
        "Nothing but {troubles} {so far|since March|from day one}.",
        "Zero {help|support|effort|flavour|respect} {long}.",
        "{please} {fix|repair|sort out|do something about} {your|the|this} {product}.",
        "{please} {get the {product} working|make the {product} usable|make it work again|give me my money back|"
        "stop charging me|answer my emails|bring back the old version}.",
        "{It} {couldn't|could not} have {gone worse|been worse|been slower|been more {boring|disappointing}}.",
        "{It} {is far from|was anything but|is not at all|was by no means|is never} {good}.",
        "Still waiting for {a refund|a reply|my order|someone to call back|the {trouble} to be {fixed}}.",
        "Thanks for {nothing|wasting my time|ruining my day|losing my bag|ignoring me|the {broken|useless} {product}}.",
    ),
    "neutral": (
        "The {body} {will|is to|is due to|plans to} {will} {paper} {when}.", "The {body} {did} {paper} {when}.",
        "The {body} {relocated|is moving|has moved|transferred} its {site} to {town}.",
        "The {body} {is based in|has a {site} in|meets in} {town}.",
        "The {place} is {only|just|about} {near} {away|from here|from the hotel}.",
        "{Our|My|The} {role} {was|is|is called|was named|today was} {name}.", "The {chore} by {name}.",
        "{name} {was|is} {our|my|the} {role}.", "I {spoke to|met|emailed|sat next to|asked for} {name} {when}.",
    ),
}  # fmt: skip

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five")
_CHOICE = re.compile(r"\{([^{}]*)\}")


def fill_template(template: str, slots: dict[str, str], rng: random.Random) -> str:
    """Expand `{a|b}` and `{slot}`, innermost first. `{Slot}` gets a capital."""

    def choose_value(match: re.Match[str]) -> str:
        if "|" in match[1]:
            return rng.choice(match[1].split("|"))
        slot_value = fill_template(rng.choice(slots[match[1].lower()].split("|")), slots, rng)
        return slot_value[0].upper() + slot_value[1:] if match[1][0].isupper() else slot_value

    while "{" in template:
        template = _CHOICE.sub(choose_value, template)
    return template


def generate_polar_texts(
    neutral: Sequence[str], names: Sequence[str], rng: random.Random, sample_count: int
) -> dict[str, str]:
    """Return texts with their polarities: the templates, and neutral sentences with a face added."""
    slots = _SLOTS | {"name": "|".join(names)}
    texts = {
        fill_template(template, slots, rng): polarity
        for polarity, templates in _TEMPLATES.items()
        for template in templates * (sample_count // len(templates))
    }
    for polarity, faces in (("positive", POSITIVE_FACES), ("negative", NEGATIVE_FACES)):
        for face in faces * 30:
            sentence = rng.choice(neutral)
            repeated_face = " ".join([face] * rng.choice((1, 1, 1, 2, 3)))
            forms = (f"{sentence.rstrip('.')} {repeated_face}",) * 3 + (
                f"{sentence} {repeated_face}",
                f"{repeated_face} {sentence}",
                f"{face} {repeated_face}",
            )
            texts[rng.choice(forms)] = polarity
    return texts


def _list_fractions() -> list[tuple[str, int]]:
    five_point_ratings = [(f"{stars}/5", max(stars - 1, 0)) for stars in range(6)]
    return five_point_ratings + [
        (f"{points}/10", class_index) for points, class_index in enumerate((0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4))
    ]


def generate_rating_texts(rng: random.Random, sample_count: int) -> dict[str, int]:
    """Return texts that state a rating, with its class from 0 to 4."""
    ratings = _list_fractions() + [
        (rating.replace("/", " out of "), class_index) for rating, class_index in _list_fractions()
    ]
    for stars, word in enumerate(_NUMBER_WORDS):
        forms = ("{} star" + "s" * (stars != 1), "{} star", "{} out of five stars")
        ratings += [(form.format(number), max(stars - 1, 0)) for form in forms for number in (stars, word)]
    return {
        fill_template("{Verdict}", _SLOTS | {"r": rating}, rng): class_index
        for rating, class_index in ratings * (sample_count // 96)
    }


def get_token_classes() -> dict[str, int]:
    """Return the classes of ratings and faces as single tokens, which the teacher takes for neutral."""
    return dict(_list_fractions()) | dict.fromkeys(POSITIVE_FACES, 3) | dict.fromkeys(NEGATIVE_FACES, 1)
