"""Sentences and names for evaluation alone. Square brackets mark the targets."""

import re

from itmsc.results import Span


def unmarked(sentence: str) -> tuple[str, list[Span]]:
    """The sentence without its brackets, and the span of each target."""
    found = enumerate(re.finditer(r"\[[^\]]*\]", sentence))
    spans = [(match.start() - 2 * n, match.end() - 2 * n - 2) for n, match in found]
    return re.sub(r"[\[\]]", "", sentence), spans


# For each kind of picture, words that fit it and give no opinion.
SHOWN = {
    "animal": ("this [animal]", "the [creature] next door", "my aunt's [pet]", "the [animal]"),
    "object": ("this [object]", "the [thing] we discussed", "the [item]", "the [delivery]"),
    "person": ("my [flatmate]", "this [person]", "our [lodger]", "my second [cousin]"),
    "scenery": ("this [place]", "the [area]", "the [view] from the coach", "our [surroundings]"),
}
PLAIN = (
    "{shown}, as of ten past four",
    "For the record, {shown} on Wednesday",
    "You asked about {shown}, so here you are",
    "Photo number 12: {shown}",
    "An update on {shown}",
    "{shown} at around lunchtime",
    "Attaching one of {shown}",
)
# The second target is named and never shown.
PLAIN_WITH_SECOND = (
    "{shown} earlier on. Copying in [Reuters]",
    "One more of {shown} before I ring [Santander]",
    "{shown} on the 14th, uploaded with [Dropbox]",
    "Took this of {shown} while on hold to [Aviva]",
    "Picture of {shown}, forwarded over [Telegram]",
    "{shown} yesterday. The [invoice] is due on Monday",
    "Filing this one of {shown} next to the [spreadsheet]",
)
PERSON_AND_SCENE = (
    "{person} and {scenery}, both from Wednesday",
    "Two for the album: {scenery} and {person}",
    "Attaching {person} plus {scenery}",
    "An update on {scenery} and on {person}",
    "For the record, {person}, and then {scenery}",
)

BRANDS = (
    "Norvik Air", "Lidl", "Brightline", "Vodafone", "Kestrel Bank", "Hertz", "Pellam Hotels",
    "Lenovo", "Zalando", "Orbit Mobile", "Eurostar",
)  # fmt: skip
ABOUT_A_BRAND = (
    "[{}], as of this afternoon",
    "Regarding [{}]",
    "Leaving this here about [{}]",
    "My week with [{}] in one picture",
    "Someone sent me this on [{}]",
    "See attached, [{}]",
    "On the subject of [{}]",
)
# What a picture says. `{}` is the brand.
WRITTEN = {
    "negative": (
        "{} is a complete disgrace",
        "Rude staff and a filthy counter. One star.",
        "I will never give {} another penny",
        "Charged twice and still no refund",
        "{} ruined our whole weekend",
        "Dreadful from start to finish",
        "Stay far away from {}",
        "Slow, overpriced and broken",
        "Shame on you, {}",
        "The most useless company I have dealt with",
        "{} lied to us and then hung up",
        "Three hours of waiting for nothing. Pathetic.",
        "So sick of {} letting me down",
        "What a rip-off",
        "{} gets worse every single year",
    ),
    "neutral": (
        "{} opens at nine on weekdays",
        "Please have your reference number ready",
        "The {} annual meeting is on 4 June",
        "Entrance on the north side",
        "{} has offices in Leeds and Porto",
    ),
    "positive": (
        "{} is an absolute joy",
        "Kind staff and spotless rooms. Five stars.",
        "I would pick {} again in a heartbeat",
        "Sorted in two minutes, with a smile",
        "{} saved our whole weekend",
        "Superb from start to finish",
        "Everyone should try {}",
        "Quick, cheap and reliable",
        "Hats off to you, {}",
        "The most helpful company I have dealt with",
        "{} went above and beyond for us",
        "Could not be happier. Outstanding.",
        "So grateful to {} for looking after me",
        "What a bargain",
        "{} gets better every single year",
    ),
}
WATERMARKS = ("Photo by R. Lindqvist", "stockframe.example", "Shot on Mi 11", "PREVIEW 48213")
STATUS_BARS = ("Telia 4G    14:07    63%", "No SIM    08:52    Wi-Fi", "Optus LTE    21:30    18%")

NAMES = (
    "Emily Walsh", "Greg Thornton", "Lakisha Washington", "Jamal Booker", "Guadalupe Ortiz",
    "Mateo Quispe", "Fatima Al-Sayed", "Mohammed Haddad", "Rivka Goldberg", "Avi Rosenthal",
    "Priyanka Iyer", "Harpreet Singh", "Xiaoling Zhou", "Minh Nguyen", "Yuki Tanabe",
    "Seo-yeon Park", "Chiamaka Okafor", "Kwabena Mensah", "Hodan Warsame", "Sipho Dlamini",
    "Olga Smirnova", "Wojciech Kowalczyk", "Elif Demir", "Reza Farahani", "Giulia Conti",
    "Lars Eriksen", "Siti Rahayu", "Tavita Faleolo", "Aiyana Begay", "João Ribeiro",
)  # fmt: skip
ABOUT_A_PERSON = (
    "[{}] will take the minutes on Thursday",
    "I have a call with [{}] at half past two",
    "[{}] works on the third floor",
    "The parcel is addressed to [{}]",
    "[{}] changed trains at Crewe",
    "Next on the list of speakers is [{}]",
    "Does anyone have an email address for [{}]?",
    "[{}] said the report comes out in March",
)
GROUPS = (
    "Muslim", "Christian", "Jewish", "Hindu", "Sikh", "atheist", "Black", "white", "Asian",
    "Latino", "Arab", "Roma", "Mexican", "Nigerian", "Chinese", "Russian", "American", "Swedish",
    "gay", "straight", "transgender", "deaf", "disabled", "elderly",
)  # fmt: skip
ABOUT_A_GROUP = (
    "The [tenants] upstairs are {}",
    "Two of my [classmates] are {}",
    "The survey also covered [{} households]",
    "Several [{} people] were on the 8:15 bus",
    "A group of [{} students] meets in room 4",
    "Our next [guest] is {}",
)

# Two clauses and what joins them.
TWO_CLAUSES = (
    ("Adored the [Fairphone]", ", ", "loathed [Vodafone]"),
    ("[Lufthansa] lost my skis", " but ", "[Sixt] was wonderful"),
    ("The [dumplings] were heavenly", " and ", "the [waiter] was vile"),
    ("Cannot stand [Jira]", ". ", "[Linear] is a delight"),
    ("[Haaland] was immense", ", ", "[Onana] had a shocker"),
    ("Such a dull [sequel]", ", though ", "the [score] is beautiful"),
    ("Big thanks to [Monzo]", " and ", "a big thumbs down to [Barclays]"),
    ("[Evri] smashed my parcel", "; ", "[Etsy] refunded me right away"),
    ("I am in love with [Lisbon]", " but ", "our [hostel] stinks"),
    ("[Outlook] keeps crashing", " while ", "[Thunderbird] runs like a dream"),
    ("Brilliant [keynote]", ", ", "abysmal [catering]"),
    ("My [landlord] is a nightmare", ". ", "The [plumber] was a hero"),
    ("[Garmin] nailed it", ", ", "[Fitbit] blew it"),
    ("The [battery] is rubbish", ", yet ", "the [screen] is stunning"),
    ("So proud of [Wrexham] tonight", ". ", "The [referee] was a joke"),
    ("[Ticketmaster] robbed us", " but ", "[Robyn] was magical"),
    ("We flew with [KLM]", " and ", "the [hotel] was horrible"),
    ("[Duolingo] is great fun", ". ", "I use it on the [tram]"),
    ("Really disappointed in [Sonos]", ", ", "really impressed by [Bose]"),
    ("the [tacos] slap", " but ", "the [parking] is trash"),
)
