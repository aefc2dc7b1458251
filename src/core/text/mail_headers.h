/* The header that Outlook and other mail programs put above an earlier message. */
#ifndef TM_TEXT_MAIL_HEADERS_H
#define TM_TEXT_MAIL_HEADERS_H

#include "core/base/strings.h"

/* Whether the line names a sender, and `rest` goes on as such a header does. */
bool tm_starts_mail_header(TmString line, TmString rest);

#endif
