/* ONNX's text syntax, as onnx.parser reads it and onnx.printer writes it. */
#include "syntax.h"

#include <graft/plugin.h>
#include <locale.h>

/* A program that embeds graft may have chosen a locale with a decimal comma. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

static bool read_model(graft_reader *reader)
{
    locale_t previous = enter_c_locale();
    bool done = text_read(reader);
    leave_c_locale(previous);
    return done;
}

static bool write_model(graft_writer *writer)
{
    locale_t previous = enter_c_locale();
    bool done = text_write(writer);
    leave_c_locale(previous);
    return done;
}

static const graft_format text_format = {
    .size = sizeof(graft_format),
    .name = ONNX_TEXT_FORMAT,
    .suffixes = GRAFT_NAMES(".onnxtxt", ".onnxtext", ".reproducer"),
    .read = read_model,
    .write = write_model,
    .veto_node = onnx_veto_node,
    .veto_constant = onnx_veto_constant,
};

GRAFT_PLUGIN(.name = ONNX_TEXT_FORMAT, .formats = (const graft_format *const[]){&text_format, NULL})
