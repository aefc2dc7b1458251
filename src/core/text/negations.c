#include "core/text/negations.h"

#include <string.h>

static const struct {
    const char *code;
    const char *words;
} negations[] = {
    {"en", "not no never without cannot can't cant couldn't couldnt won't wont wouldn't wouldnt "
           "don't dont doesn't doesnt didn't didnt isn't isnt aren't arent wasn't wasnt weren't "
           "werent hasn't hasnt haven't havent hadn't"},
    {"ar", "لا لم لن ليس بدون"},
    {"bg", "не няма без"},
    {"ca", "no mai sense"},
    {"da", "ikke ingen intet aldrig uden"},
    {"de", "nicht kein keine keinen keinem keiner nie ohne"},
    {"el", "δεν μην χωρίς"},
    {"es", "no nunca sin ningún ninguna"},
    {"et", "ei pole ilma"},
    {"fi", "ei en ilman"},
    {"fr", "pas jamais aucun aucune sans"},
    {"he", "לא אין בלי ללא"},
    {"hr", "ne nije nisam nema bez"},
    {"hu", "nem nincs"},
    {"id", "tidak belum bukan tanpa"},
    {"it", "non mai nessun nessuna senza"},
    {"nl", "niet geen nooit zonder"},
    {"no", "ikke ingen aldri uten"},
    {"pl", "nie bez brak"},
    {"pt", "não nao nunca sem nenhum nenhuma"},
    {"ro", "nu fără"},
    {"ru", "не нет без"},
    {"sl", "ne ni brez"},
    {"sr", "не није без ne nije bez"},
    {"sv", "inte ingen inget aldrig utan"},
    {"uk", "не немає без"},
    {"vi", "không chưa"},
};

const char *tm_negations_of(const TmFunctionWords *language)
{
    for (size_t i = 0; language != NULL && i < TM_LENGTH(negations); i++)
        if (strcmp(negations[i].code, language->code) == 0)
            return negations[i].words;
    return "";
}
