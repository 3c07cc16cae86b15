"""Words too common to tell texts apart. Negations, contrasts and words of degree are left off on purpose."""

STOPWORDS = {
    "en": """a about after am an and any are as at be because been before being between both by can could did do
        does doing during each for from had has have having he he'd he'll he's her here hers herself him himself
        his how i i'd i'll i'm i've if in into is it it's its itself me my myself of on or other our ours
        ourselves own she she'd she'll she's so some such than that that's the their theirs them themselves then
        there there's these they they'd they'll they're they've this those through to until was we we'd we'll
        we're we've were what when where which while who whom why will with you you'd you'll you're you've your
        yours yourself""",
    "de": """als am an auch auf aus bei bin bis bist da das dass dem den der des die dies diese dieser dieses du
        durch ein eine einem einen einer eines er es für habe haben hat hatte ich ihm ihn ihr ihre im in ist man
        mein meine mich mir mit nach oder sein seine sich sie sind so um und uns vom von vor war waren was wenn
        werden wie wir wird wurde zu zum zur über""",
    "es": """a al como con de del el ella ellas ellos en era es esa ese eso esta este esto está están fue ha han
        hay la las le les lo los me mi mis nos o para por que se ser son su sus te tu un una unas unos y yo él""",
    "fr": """a ai au aux avec c'est ce ces cette dans de des du elle elles en est et il ils j'ai je la le les leur
        lui ma me mes moi mon nos notre nous on ont ou par pour que qui sa se ses son sont sur ta te tes toi ton
        tu un une vos votre vous y à était été être""",
    "it": """a ad agli ai al alla alle che ci come con da dal dalla degli dei del della delle di e ed era gli ha
        hanno ho i il in io la le lei lo loro lui mi mia mio nel nella noi o per questa questo si sono su sua sul
        suo ti tu un una uno voi è""",
    "nl": """aan als bij dan dat de deze die dit door een en er haar had heb hebben heeft hem het hij hun ik in is
        je me met mij mijn naar of om ons op over te tot u uit van voor waren was wat we werd wij wordt ze zich
        zij zijn""",
    "pt": """a ao aos as com como da das de do dos e ela elas ele eles em era essa esse esta este está eu foi isso
        me meu minha na nas no nos o os ou para pela pelo por que se ser seu sua são tem um uma você à é""",
}
