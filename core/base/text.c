/* What every reader needs to know of a file's name and first bytes. */
#include <glib.h>
#include <graft/format.h>

bool graft_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), wanted = strlen(suffix);
    return length >= wanted && g_ascii_strcasecmp(path + length - wanted, suffix) == 0;
}

static bool starts_with(graft_string text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

const char *graft_skip_bom(graft_string *text)
{
    static const char mark[] = "\uFEFF";
    /* UTF-16 without a mark has a NUL beside its first character, if that is ASCII. */
    bool starts_wide = text->size >= 2 && !text->data[0] != !text->data[1];
    if (starts_wide || starts_with(*text, "\xFF\xFE") || starts_with(*text, "\xFE\xFF"))
        return "the file is in UTF-16; save it as UTF-8";
    if (starts_with(*text, mark))
        *text = (graft_string){text->data + strlen(mark), text->size - strlen(mark)};
    return NULL;
}
