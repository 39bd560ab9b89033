"""Verbs of speaking, in Polish, English and German."""

import re

SPEECH_VERB = re.compile(
    r"(?:mówi|powiedzia|opowiada|opowiedzia|odpowiada|odpowiedzia|wspomina|wspomnia|doda|tłumaczy|wyjaśnia|wyjaśni"
    r"|przyzna|wyzna|zapyta|spyta|pyta|ciągnę|ciągną|kontynuowa|podkreśla|podkreśli|relacjonowa|twierdzi|stwierdzi"
    r"|stwierdza|oświadczy|oznajmi|zauważy|zauważa|szepnę|szepną|krzyknę|krzykną|zawoła|powtarza|powtórzy|zapewnia"
    r"|zapewni|zwierzy|zwierza|wtrąci|wtrąca|mawia|zezna|ują|uję|podsumowa|opisa|opisywa|westchnę|westchną|przypomina"
    r"|odpar|rzek|odrzek|zaznaczy|zaznacza|skarży|żali|rzuci|napisa|pisa|zakończy|kończy|nazwa|nazywa)(?:ł|ła|li|ły|łam|łem)?"
    r"|powie|pisze|dodaje|przyznaje|wyznaje|ciągnie|kontynuuje|relacjonuje|opisuje|podsumowuje"
    r"|said|says?|told|tells?|repl(?:y|ies|ied)|cried|wrote|writes|puts?|went|goes|admit(?:s|ted)?|confess(?:es|ed)?"
    r"|(?:add|ask|answer|recall|remember|explain|insist|claim|whisper|shout|remark|repeat|recount|maintain|exclaim"
    r"|comment|respond|report|complain|sigh|assert|reflect|murmur)(?:s|ed)?|mutter(?:s|ed)"
    r"|(?:continu|declar|not|observ|stat|conced|confid|acknowledg|describ|conclud|argu|reminisc)e[sd]"
    r"|(?:ge)?(?:sag|frag|mein|füg|erzähl|erklär|erinner|erwider|beton|bemerk|ergänz|flüster|wiederhol|versicher"
    r"|beteuer|schilder|seufz|murmel)te?|(?:ge)?(?:antwort|bericht|behaupt|entgegn)ete?"
    r"|gestand|gesteht|rief|ruft|sprach|spricht|schrieb|gab|gibt|fuhr|fährt|räumte?"
)
