"""English words that name no topic in any field. They are matched by spelling, in lower case."""


def _split_words(words: str) -> frozenset[str]:
    """Return `words`, and each contraction also without its apostrophe."""
    return frozenset(words.split()) | frozenset(words.replace("'", "").split()) - {"id", "shell", "hell", "shed", "wed"}


DETERMINERS = _split_words("a an the my our your their his her its this that these those any some")
COPULAS = _split_words("am is are was were be been being")
NEGATIONS = _split_words("""
    isn't aren't wasn't weren't don't doesn't didn't haven't hasn't hadn't won't wouldn't shouldn't can't cannot
    couldn't ain't not never
""")
FUNCTION_WORDS = (
    DETERMINERS
    | COPULAS
    | NEGATIONS
    | _split_words("""
    i me mine myself we us ours ourselves you yours yourself u ur he him himself she hers herself it itself they them
    themselves who whom whose which what whatever when whenever where wherever why how there here
    i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's she's it's that's there's here's what's
    they're they've they'd they'll let's y'all it'll who's
    ca wo ll ve re n't
    do does did done doing have has had having will would shall should can could may might must
    no nor none neither either unable able
    and or but so yet if unless because cause since as than then though although however while whereas until till
    except plus also besides therefore otherwise instead anyway whether
    of in on at to from for with without by about above below over under into onto out off up down through throughout
    across along around between among against before after during within per via upon towards near like unlike despite
    all each every both other others another such same own few several many much more most less least little lot lots
    bit enough one ones two three four five six seven eight nine ten first second third last next half couple whole
    something anything nothing everything someone anyone everyone somebody anybody everybody nobody somewhere anywhere
    everywhere else etc very really too quite rather pretty just only even still again ever always often sometimes
    usually already almost now once twice soon ago later today yesterday tomorrow tonight anymore back away far well
    actually absolutely definitely totally completely extremely highly especially simply truly literally basically
    probably maybe perhaps certainly honestly seriously finally recently lately currently constantly unfortunately
    fairly slightly somewhat incredibly super overall exactly nearly mostly entire multiple various certain due
    elsewhere happily sadly hopefully luckily apparently obviously generally
    yes yeah oh hi hey hello dear please pls plz thanks thank thx sorry lol wow omg kindly sir http https amp rt
""")
)
# Verbs and nouns that fit any subject.
GENERIC_WORDS = _split_words("""
    get gets got gotten getting go goes went gone going come comes came coming make makes made making take takes took
    taken taking give gives gave given giving put puts putting keep keeps kept keeping let lets say says said saying
    tell tells told telling ask asks asked asking know knows knew think thinks thought thinking feel feels felt feeling
    see sees saw seen seeing look looks looked looking seem seems seemed find finds found want wants wanted need needs
    needed try tries tried trying use uses used using work works worked working happen happens happened happening start
    starts started stop stops stopped become becomes became show shows showed showing hope wish guess believe expect
    expected mean means understand decided help helps fix fixed fixing solve resolve bring continue allow allows thing
    things stuff way ways part parts kind sort type point fact reason rest case problem problems issue issues complaint
    complaints review reviews star stars rating people person guy guys folks user users customer customers time times
    day days night nights week weeks month months year years hour minute minutes min mins seconds husband wife
    father mother mom dad son daughter boyfriend girlfriend partner choice luck surprise surprises surprised long
    everytime experience place world life new old right sure possible real different
    morning mornings afternoon afternoons evening evenings weekend weekends add added adding adds
    lack lacks lacking pros cons level lucky complain complains complained complaining fault trouble bother
    bothered idea opinion shame joke nonsense disgrace disgusting scum irritating irritates irritated miss missed
    reviewer reviewers downside drawback
""")
# Adjectives and verbs that state a polarity and no subject, unlike `dirty` or `overpriced`.
OPINION_WORDS = _split_words("""
    good better best great greatest nice nicely fine ok okay alright decent excellent awesome amazing fantastic
    wonderful wonderfully lovely perfect perfectly superb outstanding exceptional brilliant fabulous terrific incredible
    cool beautiful beautifully gorgeous stunning pleasant fav favorite favourite impressive impressed pleased happy glad
    satisfied love loves loved loving liked likes enjoy enjoys enjoyed enjoying enjoyable recommend recommended
    recommending appreciate useful helpful fun interesting positive negative average mediocre special mixed letdown
    avoid bad badly worse worst poor poorly terrible horrible awful dreadful pathetic useless rubbish trash garbage crap
    crappy shit shitty fuck fucking damn stupid dumb ridiculous annoying annoyed frustrating frustrated disappointing
    disappointed disappointment unhappy upset sad angry unacceptable hate hated hates dislike suck sucks sucked
    worthless waste wasted wrong properly
""")
STOP_WORDS = FUNCTION_WORDS | GENERIC_WORDS | OPINION_WORDS
# These nouns are the whole thing under review, or else a part of it, whatever their determiner.
WHOLE_WORDS = _split_words("product company item visit stay trip vacation")
PART_WORDS = _split_words("""
    update version feature option function change bug glitch error message policy style room charge fee payment
    transaction transfer order price size color colour
""")
