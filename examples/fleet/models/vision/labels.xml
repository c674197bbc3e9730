<labels><label>road</label><label>person</label></labels>
